// The example of docs/policies.md, through `check`, `serve`, `scan`, `doctor` and the chart.

import { cpSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { describeCluster } from '../harness/cluster-suite.ts';
import { review } from '../harness/objects.ts';
import { ROOT, scratch, USHER } from '../harness/paths.ts';
import { run, until } from '../harness/processes.ts';
import { OLD } from '../harness/programs.ts';
import { startStandalone, usher } from '../harness/usher.ts';
import { helmInstall, runDeployment, succeeds, VALIDATING } from '../install/support/installation.ts';
import { binding, fileOf, policy, resourceRule } from './manifests.ts';

const [CRD, POLICY, BACKUP] = ['crd', 'policy', 'backup'].map((name) => join(ROOT, `examples/backups/${name}.yaml`));
const MESSAGE = 'backup-status: status.copied is 3, but spec.volumes lists 2';
const backup = parse(readFileSync(BACKUP, 'utf8'));

function saved(...objects: object[]) {
  const file = join(scratch(), 'file.yaml');
  writeFileSync(file, fileOf(...objects).text);
  return file;
}

const on = (name: string, group: string, resource: string, validations: string[]) => [
  policy(name, validations, {
    matchConstraints: { resourceRules: [resourceRule([resource], { apiGroups: [group] })] },
  }),
  binding(name),
];

test('check judges the example, and refuses a policy with a mistake', async () => {
  const denied = await usher(['check', BACKUP, '--status', '--policies', POLICY]);
  expect([denied.code, denied.stdout, denied.stderr]).toEqual([
    1,
    expect.stringContaining(`denied ${MESSAGE}`),
    expect.stringContaining('defaults'),
  ]);
  expect((await usher(['check', BACKUP, '--policies', POLICY])).code).toBe(0);
  const broken = await usher(['check', BACKUP, '--policies', saved(policy('p', ['1 +']))]);
  expect([broken.code, broken.stderr]).toEqual([2, expect.stringMatching(/file\.yaml:\d+: .*syntax error/)]);
  expect((await usher(['check', BACKUP, '--policies', scratch()])).code).toBe(2);
});

test('check gives policies the request that the API server would', async () => {
  const policies = saved(
    ...on('maps', '', 'configmaps', [
      "request.resource.resource == 'configmaps' && request.kind.version == 'v1' && !request.dryRun",
      "'system:authenticated' in request.userInfo.groups && request.userInfo.username != 'nobody'",
      "object.metadata.namespace == 'default' && namespaceObject.metadata.name == request.namespace",
    ]),
    ...on('roles', 'rbac.authorization.k8s.io', 'clusterroles', ['!has(request.namespace) && namespaceObject == null']),
    ...on('cron', 'batch', 'cronjobs', ['false']),
  );
  const object = (apiVersion: string, kind: string, more = {}) => ({
    apiVersion,
    kind,
    metadata: { name: 'a' },
    ...more,
  });
  const cronJob = object('batch/v1', 'CronJob', { spec: { jobTemplate: { spec: { template: { spec: {} } } } } });
  const manifests = saved(object('v1', 'ConfigMap'), object('rbac.authorization.k8s.io/v1', 'ClusterRole'), cronJob);
  const { stdout } = await usher(['check', manifests, '--policies', policies]);
  expect(stdout.match(/denied \w+: .*/g)).toEqual(['denied cron: failed expression: false']);
});

test('with no policy, the CEL library is not loaded', async () => {
  const dist = join(scratch(), 'dist');
  cpSync(dirname(USHER), dist, { recursive: true });
  writeFileSync(join(dist, 'package.json'), '{"type": "module"}');
  const holdsCel = (file: string) =>
    file.endsWith('.js') &&
    /unterminated_triple_quoted_string|RE2JSSyntaxException/.test(readFileSync(join(dist, file), 'utf8'));
  const chunks = readdirSync(dist).filter(holdsCel);
  for (const chunk of chunks) writeFileSync(join(dist, chunk), "throw new Error('CEL was loaded');");
  const command = (...args: string[]) => run(process.execPath, [join(dist, 'usher.js'), ...args], { cwd: dist });
  expect((await command('check', BACKUP, '--policies', POLICY)).stderr).toContain('CEL was loaded');
  expect((await command('check', join(ROOT, 'examples/job.yaml'))).code).toBe(0);
  // It reads its policies first, and then stops at the missing file.
  expect((await command('serve', '--policies', scratch(), '--client-ca', 'absent.crt')).stderr).toContain('absent.crt');
  expect((await command('serve', '--policies', POLICY, '--client-ca', 'absent.crt')).stderr).toContain(
    'CEL was loaded',
  );
});

test('serve follows a ConfigMap volume, and a bad policy leaves the last good set in force', async () => {
  const dir = scratch();
  const server = await startStandalone({ args: ['--policies', dir] });
  const hashes = [];
  async function update(text: string | undefined) {
    const [version, before] = [`..${hashes.length}`, server.logs().filter(({ settings }) => settings).length];
    mkdirSync(join(dir, version));
    writeFileSync(join(dir, version, 'backups.yaml'), text ?? '');
    symlinkSync(version, join(dir, '..next'));
    rmSync(join(dir, 'backups.yaml'), { force: true });
    renameSync(join(dir, '..next'), join(dir, '..data'));
    if (text) symlinkSync('..data/backups.yaml', join(dir, 'backups.yaml'));
    const line = await until('a reload', () => server.logs().filter(({ settings }) => settings)[before], server);
    hashes.push(line.settings);
    const { response } = (
      await server.post('/validate', review(backup, { oldObject: { ...backup, status: {} }, subResource: 'status' }))
    ).body;
    return [response.status?.message, line.cause, /^usher_settings_valid (\d)/m.exec(await server.metrics())[1]];
  }
  try {
    const text = readFileSync(POLICY, 'utf8');
    expect(await update(text)).toEqual([MESSAGE, undefined, '1']);
    expect(await update(text.replace('<= size', '<= sise'))).toEqual([
      MESSAGE,
      expect.stringContaining('backups.yaml:17: '),
      '0',
    ]);
    expect(await update(undefined)).toEqual([undefined, undefined, '1']);
    expect([hashes[1] === hashes[0], hashes[2] === hashes[0]]).toEqual([true, false]);
    expect(server.records()[0].findings).toMatchObject([{ rule: 'backup-status', outcome: 'denied' }]);
    expect(server.output.stdout + server.output.stderr).not.toContain('copied is 3');
  } finally {
    await server.stop();
  }
});

describeCluster('a policy added by the chart', OLD, (cluster) => {
  const path = '/apis/acme.example/v1/namespaces/default/backups/nightly';
  const write = (status: object, query = '') => cluster.call('PATCH', `${path}/status${query}`, { body: { status } });
  const command = (...args: string[]) => usher([...args, '--kubeconfig', cluster.kubeconfig]);

  test('is scanned for, enforced with the ratchet, and checked by doctor', async () => {
    await succeeds(cluster.kubectl(['apply', '-f', CRD]));
    await until('the CRD', async () => (await cluster.call('POST', dirname(path), { body: backup })).status === 201);
    await write({ copied: 3 });
    const transition = saved(...on('transition', 'acme.example', 'backups', ['oldObject == null']));
    const scanned = await command('scan', '--policies', POLICY, '--policies', transition);
    expect([scanned.code, scanned.stdout, scanned.stderr]).toEqual([
      1,
      expect.stringMatching(/nightly.*backup-status/),
      expect.stringContaining('transition'),
    ]);

    await helmInstall(cluster, {}, '--set-file', `policies.backups=${POLICY}`);
    const deployment = await runDeployment(cluster);
    try {
      await deployment.startPod();
      await until('the policy', async () => (await write({ copied: 4 }, '?dryRun=All')).status === 422);
      expect((await write({ message: 'unrelated' })).status).toBe(200);
      expect((await write({ phase: 'Stuck' })).body.message).toMatch(
        /request: backup-status: status.phase must be [^\n]*$/,
      );
      expect((await write({ copied: 2 })).status).toBe(200);
      expect((await write({ copied: 3 })).body.message).toContain(MESSAGE);

      expect((await command('doctor')).stdout).toMatch(/^ok +policies +1 in force/m);
      const { webhooks } = (await cluster.call('GET', VALIDATING)).body;
      await cluster.call('PATCH', VALIDATING, {
        body: { webhooks: webhooks.filter(({ name }) => !name.includes('policies')) },
      });
      expect((await command('doctor')).stdout).toMatch(
        /^fail +policies .*backup-status is never asked about backups.acme.example\/status/m,
      );
    } finally {
      await deployment.stop();
    }
  });
});
