import { X509Certificate } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { certificatesIn } from '../../src/pki/inspect.ts';
import { DAY_MS, issueLeaf } from '../../src/pki/issue.ts';
import { logFile } from '../audit/trail-files.ts';
import { startFaultyProxy } from '../cluster/faulty-proxy.ts';
import { createNodes, describeCluster } from '../harness/cluster-suite.ts';
import { request } from '../harness/http.ts';
import { job, node, review } from '../harness/objects.ts';
import { run, until } from '../harness/processes.ts';
import { helmProgram, NEW } from '../harness/programs.ts';
import { type Serving, usher } from '../harness/usher.ts';
import {
  accountKubeconfig,
  type Deployment,
  encoded,
  HOST,
  helmInstall,
  MUTATING,
  NS,
  resourceVersions,
  runDeployment,
  secret,
  secretPath,
  succeeds,
  tryJob,
  untilCalled,
  VALIDATING,
  webhooks,
} from './support/installation.ts';
import { servedCertificate } from './support/tls.ts';
import { hasFaketime, timelessLink } from './support/wrong-clock.ts';

// Short connections make the API server verify the certificate again and again.
const VALUES = {
  failClosed: true,
  shutdownDelaySeconds: 3,
  extraArgs: ['--rotation-overlap=2', '--max-connection-age=1'],
};

describeCluster('running unattended, failing closed', NEW, (cluster) => {
  describe.skipIf(!helmProgram())('three replicas', () => {
    let deployment: Deployment;
    const tls = () => secret(cluster, 'kube-usher-tls');
    const tokens = () => secret(cluster, 'kube-usher-token');
    const rotate = (name: string, what: string) =>
      succeeds(cluster.kubectl(['-n', NS, 'annotate', 'secret', name, `kube-usher.io/rotate=${what}`]));
    const post = async (pod: Serving, path: string) =>
      request(pod.url + path, { ca: (await tls())['ca.crt'], servername: HOST, body: review(job('stranger')) });

    const isReady = async (pod: Serving) => (await fetch(`${pod.health}/readyz`)).ok;

    /** Verifies all that the replicas have printed, with the keys that `usher audit key` gives. */
    async function verifyOutput(...more: string[]) {
      const keyring = await succeeds(usher(['audit', 'key', '--kubeconfig', cluster.kubeconfig]));
      const files = deployment.all.flatMap(({ output }) => ['--file', logFile(output.stdout.replace(/[^\n]*$/, ''))]);
      const { stdout } = await usher([
        'audit',
        'verify',
        ...files,
        '--key',
        logFile(keyring),
        '--output=json',
        ...more,
      ]);
      return { keyring, ...JSON.parse(stdout) };
    }

    function untilSettled() {
      return until('every rotation to end', async () => {
        const [{ 'ca.crt': ca = '', 'tls.crt': cert }, { token, previous }] = [await tls(), await tokens()];
        const published = (await webhooks(cluster)).every(
          ({ clientConfig }) => atob(clientConfig.caBundle) === ca && clientConfig.service.path.endsWith(token),
        );
        const served = await Promise.all(deployment.endpoints.map(servedCertificate));
        return published && !previous && certificatesIn(ca).length === 1 && served.every((each) => each === cert);
      });
    }

    /** Two writers create Jobs before, during and after `disturb`, and every one must be admitted and changed. */
    async function expectNoFailedWrite(disturb: () => Promise<unknown>) {
      const complaints: string[] = [];
      let [count, last] = [0, Number.POSITIVE_INFINITY];
      const writers = [1, 2].map(async () => {
        while (count++ < last) {
          const complaint = await tryJob(cluster, '');
          if (complaint) complaints.push(complaint);
          await sleep(20);
        }
      });
      try {
        await until('the first writes', () => count > 4);
        await disturb();
      } finally {
        last = count + 10;
        await Promise.all(writers);
      }
      expect(complaints).toEqual([]);
    }

    beforeAll(async () => {
      await helmInstall(cluster, VALUES);
      deployment = await runDeployment(cluster);
      await Promise.all([1, 2, 3].map(() => deployment.startPod()));
      await untilCalled(cluster);
    });
    afterAll(() => deployment?.stop());

    test('started at once on an empty cluster, they agree on one CA', async () => {
      const fillers = deployment.all
        .flatMap((pod) => pod.logs())
        .filter(({ msg, secret }) => msg === 'filled a Secret' && secret === 'kube-usher-tls');
      expect(fillers).toHaveLength(1);
      const { 'tls.crt': cert, 'ca.crt': ca = '' } = await tls();
      expect(certificatesIn(ca)).toHaveLength(1);
      expect(await Promise.all(deployment.all.map(servedCertificate))).toEqual([cert, cert, cert]);
    });

    test('a leaf near its end is renewed in place, with no failed write', async () => {
      const { 'ca.crt': cert = '', 'ca.key': key = '' } = await tls();
      const leaf = await issueLeaf({ cert, key }, [HOST], { now: new Date(), lifetimeMs: 30 * DAY_MS });
      await expectNoFailedWrite(async () => {
        const body = { data: encoded({ 'tls.crt': leaf.cert, 'tls.key': leaf.key }) };
        await cluster.call('PATCH', secretPath('kube-usher-tls'), { body });
        await until('a new leaf', async () => (await tls())['tls.crt'] !== leaf.cert);
        await untilSettled();
      });
      const renewed = await tls();
      expect(renewed['ca.crt']).toBe(cert);
      expect(Date.parse(new X509Certificate(renewed['tls.crt'] ?? '').validTo)).toBeGreaterThan(
        Date.now() + 360 * DAY_MS,
      );
    });

    test('the CA is replaced with no failed write, and is not used before it is published', async () => {
      const { 'ca.crt': old = '', 'tls.crt': leaf } = await tls();
      const role = '/apis/rbac.authorization.k8s.io/v1/clusterroles/kube-usher';
      const rules: { verbs: string[] }[] = (await cluster.call('GET', role)).body.rules;
      const readOnly = rules.map((rule) => ({ ...rule, verbs: rule.verbs.filter((verb) => verb !== 'patch') }));
      const refusals = () =>
        deployment.all[0]?.logs().filter(({ cause }) => cause?.includes('cannot patch')).length ?? 0;
      await expectNoFailedWrite(async () => {
        await cluster.call('PATCH', role, { body: { rules: readOnly } });
        await rotate('kube-usher-tls', 'ca');
        await until('a replica to have tried for longer than the overlap', () => refusals() > 5);
        const stuck = await tls();
        await cluster.call('PATCH', role, { body: { rules } });
        expect([certificatesIn(stuck['ca.crt'] ?? '').length, stuck['tls.crt']]).toEqual([2, leaf]);
        await until('the old CA to be dropped', async () => !(await tls())['ca.crt']?.includes(old));
        await untilSettled();
      });
    });

    test('the token is replaced with no failed write, and the old one stops working', async () => {
      const { token: old } = await tokens();
      await expectNoFailedWrite(async () => {
        await rotate('kube-usher-token', 'now');
        await until('a new token', async () => (await tokens()).token !== old);
        await untilSettled();
      });
      for (const pod of deployment.endpoints) {
        await expect.poll(async () => (await post(pod, `/mutate/${old}`)).status).toBe(404);
      }
    });

    test('a rolling restart fails no write, and replaces the token', async () => {
      const { token: old } = await tokens();
      await expectNoFailedWrite(async () => {
        const leaving = [...deployment.endpoints];
        for (const pod of leaving) {
          await deployment.startPod();
          await deployment.deletePod(pod);
        }
        for (const pod of leaving) expect([(await pod.exited).code, pod.events().at(-1).event]).toEqual([0, 'stop']);
      });
      expect((await tokens()).token).not.toBe(old);
    });

    test('the trail verifies across that restart and a new signing key', async () => {
      await rotate('kube-usher-signing-key', 'now');
      const keysOf = (pod: Serving) => new Set(pod.output.stdout.match(/"key":"\w+"/g));
      await until('every replica to sign with the new key', async () => {
        await tryJob(cluster);
        return deployment.endpoints.every((pod) => keysOf(pod).size === 2);
      });
      const { keyring, answer, runs, findings } = await verifyOutput();
      expect([answer, runs, findings.map(({ cause }) => cause)]).toEqual(['yes', 6, ['running', 'running', 'running']]);
      expect(keyring.match(/BEGIN [A-Z ]+/g)).toEqual(['BEGIN PUBLIC KEY', 'BEGIN PUBLIC KEY']);
    });

    test('deleted Secrets are restored with no failed write', async () => {
      await untilSettled();
      const names = ['tls', 'token', 'signing-key', 'keyring'].map((name) => `kube-usher-${name}`);
      const contents = () => Promise.all(names.map((name) => secret(cluster, name)));
      const before = await contents();
      await expectNoFailedWrite(async () => {
        for (const name of names) await cluster.call('DELETE', secretPath(name));
        await expect.poll(contents).toEqual(before);
      });
    });

    test('a wiped caBundle and path are back within 5 s', async () => {
      const before = await webhooks(cluster);
      const body = ['0/clientConfig/caBundle', '2/clientConfig/service/path'].map((field) => ({
        op: 'remove',
        path: `/webhooks/${field}`,
      }));
      for (const path of [MUTATING, VALIDATING]) {
        const { status } = await cluster.call('PATCH', path, { body, contentType: 'application/json-patch+json' });
        expect(status).toBe(200);
      }
      await expect.poll(() => webhooks(cluster), { timeout: 5000 }).toEqual(before);
      await untilCalled(cluster);
    });

    test("someone else's selector term and entry stay as they are, with no write loop", async () => {
      const term = { key: 'control-plane', operator: 'DoesNotExist' };
      const service = { name: 'other', namespace: NS, port: 443 };
      const foreign = { name: 'other.example.com', sideEffects: 'None', admissionReviewVersions: ['v1'] };
      const body = [
        { op: 'add', path: '/webhooks/0/namespaceSelector/matchExpressions/-', value: term },
        { op: 'add', path: '/webhooks/1', value: { ...foreign, clientConfig: { service } } },
        { op: 'remove', path: '/webhooks/0/clientConfig/caBundle' },
      ];
      await cluster.call('PATCH', MUTATING, { body, contentType: 'application/json-patch+json' });
      await until('the repair', async () => (await webhooks(cluster))[0].clientConfig.caBundle);
      const versions = await resourceVersions(cluster);
      const writes = () => deployment.endpoints.flatMap((pod) => pod.logs()).length;
      // Each replica looks again every second.
      await sleep(500);
      const before = writes();
      await sleep(2000);
      expect([await resourceVersions(cluster), writes()]).toEqual([versions, before]);
      const [first, second] = await webhooks(cluster);
      expect(first.namespaceSelector.matchExpressions).toContainEqual(term);
      expect(second.clientConfig).toEqual({ service });
      const removal = [{ op: 'remove', path: '/webhooks/1' }];
      await cluster.call('PATCH', MUTATING, { body: removal, contentType: 'application/json-patch+json' });
    });

    test('a caller without the token gets nothing and leaves no record', async () => {
      const pod = deployment.endpoints[0] as Serving;
      const { token = '' } = await tokens();
      const wrong = ['', '/', `/${'0'.repeat(32)}`, `/${token.slice(1)}`, `/${token}0`, `/${'é'.repeat(32)}`];
      for (const path of ['/', ...wrong.flatMap((each) => [`/mutate${each}`, `/validate${each}`])]) {
        expect(await post(pod, encodeURI(path))).toMatchObject({ status: 404, text: 'not found\n' });
      }
      expect((await post(pod, `/mutate/${token}`)).status).toBe(200);
      await expect.poll(() => pod.records().filter(({ name }) => name === 'stranger')).toHaveLength(1);
    });

    test('a replica whose watches are broken still answers to a new token', async () => {
      let isBroken = false;
      // Once broken, no list, watch or periodic pass gets through. Only a read of the token's Secret does.
      const link = await startFaultyProxy(cluster, ({ url }, response, pass) => {
        if (!isBroken || url === secretPath('kube-usher-token')) pass();
        else response.writeHead(500).end();
      });
      const kubeconfig = await accountKubeconfig(cluster, 'kube-usher', link.url);
      const pod = await deployment.startPod('--kubeconfig', kubeconfig, '--rotation-overlap=3600');
      deployment.endpoints.pop();
      await untilSettled();
      isBroken = true;
      link.dropConnections();
      const token = 'a'.repeat(32);
      const previous = (await tokens()).token ?? '';
      const ca = (await tls())['ca.crt'];
      await cluster.call('PATCH', secretPath('kube-usher-token'), { body: { data: encoded({ token, previous }) } });
      const answer = await request(`${pod.url}/mutate/${token}`, { ca, servername: HOST, body: review(job('early')) });
      await pod.stop('SIGKILL');
      link.close();
      expect(answer.status).toBe(200);
    });

    test('a replica that is cut off answers through restarts of the others, and goes unready once it cannot', async () => {
      let isCut = false;
      const link = await startFaultyProxy(cluster, (_request, response, pass) => (isCut ? response.destroy() : pass()));
      const pod = await deployment.startPod('--kubeconfig', await accountKubeconfig(cluster, 'kube-usher', link.url));
      await untilSettled();
      isCut = true;
      link.dropConnections();
      await expectNoFailedWrite(async () => {
        const other = deployment.endpoints[0] as Serving;
        await deployment.startPod();
        await deployment.deletePod(other);
        await untilSettled();
        const answered = pod.records().length;
        await until('calls with the new token to reach it', () => pod.records().length > answered + 2);
      });
      expect(await isReady(pod)).toBe(true);

      // A token that an administrator asks for is one that no replica knew before.
      deployment.endpoints.splice(deployment.endpoints.indexOf(pod), 1);
      const { token: old } = await tokens();
      await rotate('kube-usher-token', 'now');
      const token = await until('a new token', async () => [(await tokens()).token].find((each) => each !== old));
      expect([(await post(pod, `/mutate/${token}`)).status, await isReady(pod)]).toEqual([404, false]);
      expect((await post(pod, `/mutate/${token}`)).headers.connection).toBe('close');
      isCut = false;
      await until('it to be ready again', () => isReady(pod));
      expect((await post(pod, `/mutate/${token}`)).status).toBe(200);

      // It goes unready as well when a caller no longer trusts its certificate.
      isCut = true;
      link.dropConnections();
      const refusal = await run('openssl', ['s_client', '-verify_return_error', '-connect', new URL(pod.url).host]);
      expect(refusal.code).toBe(1);
      await expect.poll(() => isReady(pod)).toBe(false);
      await pod.stop('SIGKILL');
      link.close();
    });

    test.skipIf(!hasFaketime())(
      'replicas with wrong clocks change no certificate, and record the right time',
      async () => {
        await untilSettled();
        const before = await tls();
        const link = await timelessLink(cluster);
        // The CA is minutes old, so to the last of these it is not valid yet.
        const offsets = { '+400d': 400 * 24, '-4015d': -4015 * 24, '-2h': -2 };
        await expectNoFailedWrite(async () => {
          const pods = await Promise.all(
            Object.keys(offsets).map((offset) => link.startReplica(offset, VALUES.extraArgs)),
          );
          onTestFinished(() => Promise.all(pods.map((pod) => pod.stop('SIGKILL'))).then(link.close));
          await untilSettled();
          for (const [index, pod] of pods.entries()) {
            const skew = Number(/^usher_clock_skew_seconds (\S+)/m.exec(await pod.metrics())?.[1]);
            expect(Math.round(skew / 3600)).toBe(Object.values(offsets)[index]);
            expect(Math.abs(Date.parse(pod.events()[0].time) - Date.now())).toBeLessThan(600_000);
          }
        });
        expect(await tls()).toEqual(before);
      },
    );

    test('an outage of the API server leaves them ready, and afterwards they see a new node', async () => {
      const failures = (pod: Serving) =>
        pod.logs().filter(({ msg }) => msg.startsWith('cannot keep the Secrets')).length;
      const before = deployment.endpoints.map(failures);
      await cluster.stopApiServer();
      await until('each to notice', () => deployment.endpoints.every((pod, index) => failures(pod) > before[index]));
      expect(await Promise.all(deployment.endpoints.map(isReady))).not.toContain(false);
      await cluster.startApiServer();
      await untilCalled(cluster);
      const labels = { 'node-role.kubernetes.io/control-plane': '' };
      await createNodes(cluster, [node('late', 'linux', { labels, kubeletVersion: 'v1.33.1' })]);
      for (const pod of deployment.endpoints) {
        await expect.poll(() => pod.metrics()).toContain('usher_cluster_version_info{version="1.33.1"} 1');
        expect(await pod.metrics()).not.toContain('version="1.34.3"');
      }
    });

    test('a time when the configurations sent calls elsewhere is in the trail, with its beginning and end', async () => {
      const since = new Date().toISOString();
      for (const [name, event] of [
        ['other', 'unregistered'],
        ['kube-usher', 'registered'],
      ]) {
        const body = [{ op: 'replace', path: '/webhooks/0/clientConfig/service/name', value: name }];
        await cluster.call('PATCH', MUTATING, { body, contentType: 'application/json-patch+json' });
        await until(event, () =>
          deployment.endpoints.every((pod) => pod.events().some((each) => each.event === event)),
        );
      }
      const { findings } = await verifyOutput('--since', since);
      expect(findings.filter(({ cause }) => cause === 'unregistered')).toMatchObject([
        {
          message: expect.stringMatching(/MutatingWebhookConfiguration kube-usher sends .* elsewhere/),
          to: expect.any(String),
        },
      ]);
    });

    test('deleted configurations are not recreated, and then neither are the Secrets', async () => {
      const kinds = 'mutatingwebhookconfiguration,validatingwebhookconfiguration';
      await succeeds(cluster.kubectl(['delete', kinds, 'kube-usher']));
      for (const pod of deployment.endpoints) await expect.poll(() => pod.metrics()).toContain('usher_registered 0');
      for (const pod of deployment.endpoints)
        await expect.poll(() => pod.output.stdout).toContain('kube-usher is missing');
      await cluster.call('DELETE', secretPath('kube-usher-tls'));
      await sleep(1500);
      expect([await webhooks(cluster), await tls()]).toEqual([[], {}]);
    });

    test('no replica ever printed a token', () => {
      const output = deployment.all.map((pod) => pod.output.stdout + pod.output.stderr).join('');
      expect(output).toContain('rotated a Secret');
      expect(output).not.toMatch(/[0-9a-f]{32}|PRIVATE KEY/);
    });
  });
});
