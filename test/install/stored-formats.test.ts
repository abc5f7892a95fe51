// What 0.1.0 stored still opens. test/long/chart-upgrade.test.ts runs that release; these need no git history.

import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { create, describeCluster } from '../harness/cluster-suite.ts';
import { request } from '../harness/http.ts';
import { job, review } from '../harness/objects.ts';
import { scratch } from '../harness/paths.ts';
import { helmProgram, NEW } from '../harness/programs.ts';
import { type Serving, usher } from '../harness/usher.ts';
import {
  type Deployment,
  encoded,
  HOST,
  helmInstall,
  runDeployment,
  secret,
  secretPath,
  succeeds,
  untilCalled,
  webhooks,
} from './support/installation.ts';
import { expectReapplies, OLD_RECORDS, prepareOldObjects } from './support/release-0.1.0.ts';
import { hasOpenssl, servedCertificate } from './support/tls.ts';

test("0.1.0's records read unchanged, from a log and from a store", async () => {
  const store = join(scratch(), 'audit.db');
  await succeeds(usher(['audit', 'import', '--file', OLD_RECORDS, '--store', store]));
  for (const source of [`--file=${OLD_RECORDS}`, `--store=${store}`]) {
    const listed = await usher(['audit', 'list', '--events', '--dry-runs', '--output', 'json', source]);
    expect(listed).toEqual({ code: 0, stdout: readFileSync(OLD_RECORDS, 'utf8'), stderr: '' });
  }
});

/** The data of 0.1.0's Secret kube-usher-tls: an RSA CA for ten years, and a serving pair for one. */
function oldTlsData() {
  const cwd = scratch();
  const openssl = (command: string) => execFileSync('openssl', command.split(' '), { cwd, stdio: 'pipe' });
  writeFileSync(join(cwd, 'extensions'), `subjectAltName=DNS:${HOST}\nextendedKeyUsage=serverAuth\n`);
  openssl('req -x509 -nodes -newkey rsa:2048 -days 3650 -subj /CN=kube-usher-ca -keyout ca.key -out ca.crt');
  openssl('req -nodes -newkey rsa:2048 -subj /CN=kube-usher -keyout tls.key -out tls.csr');
  openssl('x509 -req -in tls.csr -CA ca.crt -CAkey ca.key -set_serial 1 -days 365 -extfile extensions -out tls.crt');
  const keys = ['ca.crt', 'ca.key', 'tls.crt', 'tls.key'];
  return Object.fromEntries(keys.map((key) => [key, readFileSync(join(cwd, key), 'utf8')]));
}

describeCluster('what 0.1.0 left in a cluster', NEW, (cluster) => {
  describe.skipIf(!helmProgram() || !hasOpenssl())('under this version', () => {
    const [token, ...previous] = [1, 2, 3].map(() => randomBytes(16).toString('hex'));
    let tls: Record<string, string>;
    let manifests: object[];
    let deployment: Deployment;
    let pod: Serving;

    beforeAll(async () => {
      const objects = await prepareOldObjects(cluster);
      for (const { stored } of objects) await create(cluster, stored);
      manifests = objects.map(({ manifest }) => manifest);

      await helmInstall(cluster, { auditStore: { enabled: false } });
      tls = oldTlsData();
      const tokens = { token, previous: previous.join('\n'), issued: new Date().toISOString() };
      await cluster.call('PATCH', secretPath('kube-usher-tls'), { body: { data: encoded(tls) } });
      await cluster.call('PATCH', secretPath('kube-usher-token'), { body: { data: encoded(tokens) } });
      deployment = await runDeployment(cluster);
      pod = await deployment.startPod();
      await untilCalled(cluster);
    });
    afterAll(() => deployment?.stop());

    test('its certificates are served and published, and none is reissued', async () => {
      expect(await secret(cluster, 'kube-usher-tls')).toEqual(tls);
      expect(await servedCertificate(pod)).toBe(tls['tls.crt']);
      const bundles = (await webhooks(cluster)).map(({ clientConfig }) => atob(clientConfig.caBundle));
      expect(new Set(bundles)).toEqual(new Set([tls['ca.crt']]));
    });

    test('its tokens are answered, and the next one is stored in the layout that 0.1.0 reads', async () => {
      const call = { ca: tls['ca.crt'], servername: HOST, body: review(job('any')) };
      for (const each of [token, ...previous])
        expect((await request(`${pod.url}/mutate/${each}`, call)).status).toBe(200);
      expect(await secret(cluster, 'kube-usher-token')).toMatchObject({
        token: expect.stringMatching(/^[0-9a-f]{32}$/),
        previous: [token, ...previous].join('\n'),
        issued: expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/),
      });
    });

    test('its markers bring back everything that a replace drops', () =>
      expectReapplies(cluster, manifests, [['replace']]));
  });
});
