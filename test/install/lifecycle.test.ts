import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { create, describeCluster } from '../harness/cluster-suite.ts';
import type { ControlPlane } from '../harness/control-plane.ts';
import { taskGroup } from '../harness/objects.ts';
import { ROOT } from '../harness/paths.ts';
import { until } from '../harness/processes.ts';
import { helmProgram, VERSIONS } from '../harness/programs.ts';
import { installCrds } from '../harness/usher.ts';
import { CLAIM, STATEFUL_SET } from './support/audit-pod.ts';
import {
  DEPLOYMENT,
  helmInstall,
  MUTATING,
  NS,
  runDeployment,
  secret,
  secretPath,
  succeeds,
  tryJob,
  untilCalled,
  VALIDATING,
  webhooks,
} from './support/installation.ts';

const MANIFESTS = join(ROOT, 'manifests');

async function written(cluster: ControlPlane) {
  const { generation } = (await cluster.call('GET', DEPLOYMENT)).body.metadata;
  return [
    generation,
    await webhooks(cluster),
    await secret(cluster, 'kube-usher-tls'),
    await secret(cluster, 'kube-usher-token'),
  ];
}

async function runOnePod(cluster: ControlPlane) {
  const deployment = await runDeployment(cluster);
  onTestFinished(() => deployment.stop());
  const pod = await deployment.startPod();
  await untilCalled(cluster);
  return { deployment, pod };
}

async function expectNothingIntercepts(cluster: ControlPlane, name: string) {
  for (const path of [MUTATING, VALIDATING, secretPath('kube-usher-tls'), secretPath('kube-usher-token')]) {
    expect((await cluster.call('GET', path)).status, path).toBe(404);
  }
  // This is the one write that is refused while the webhook is registered but down.
  await until('a TaskGroup to be admitted', () => create(cluster, taskGroup(name)));
  expect(await tryJob(cluster)).toBe('not changed');
}

for (const version of VERSIONS) {
  describeCluster('installing', version, (cluster) => {
    test.skipIf(!helmProgram())('Helm installs, upgrades, rolls back and uninstalls', async () => {
      await installCrds(cluster);
      await helmInstall(cluster);
      const { deployment, pod } = await runOnePod(cluster);

      // A Secret that a pod has restored is still Helm's.
      const tls = await secret(cluster, 'kube-usher-tls');
      await cluster.call('DELETE', secretPath('kube-usher-tls'));
      await expect.poll(() => secret(cluster, 'kube-usher-tls')).toEqual(tls);

      // With no pod running, nothing that is wiped can be repaired unseen.
      await pod.stop('SIGKILL');
      const before = await written(cluster);
      await helmInstall(cluster);
      expect(await written(cluster)).toEqual(before);
      const manifest = await succeeds(cluster.helm(['get', 'manifest', 'kube-usher', '-n', NS]));
      expect(await succeeds(cluster.kubectl(['diff', '-f', '-'], manifest))).toBe('');

      await deployment.killPods();
      await deployment.startPod();
      const names = async () => (await webhooks(cluster)).map(({ name }) => name).join();
      const atFirst = await names();
      await helmInstall(cluster, { settings: { rules: { 'job-status': 'enforce' } } });
      expect(await names()).toContain('job-statuses');
      await until('the new entries to be filled', async () =>
        (await webhooks(cluster)).every(({ clientConfig }) => clientConfig.caBundle && clientConfig.service.path),
      );
      await succeeds(cluster.helm(['rollback', 'kube-usher', '-n', NS]));
      expect(await names()).toBe(atFirst);
      await untilCalled(cluster);

      // The pod is still running, as it would be for a while in a cluster.
      await succeeds(cluster.helm(['uninstall', 'kube-usher', '-n', NS]));
      await expect.poll(() => deployment.endpoints[0]?.output.stderr).toMatch(/are missing|cannot keep/);
      await expectNothingIntercepts(cluster, 'after-helm');

      // The trail, and the public keys that verify it, are kept.
      const left = [CLAIM, secretPath('kube-usher-keyring'), secretPath('kube-usher-signing-key')];
      const answers = await Promise.all(left.map((path) => cluster.call('GET', path)));
      expect(answers.map(({ status }) => status)).toEqual([200, 200, 404]);
      // Nothing here would remove the claim's finalizer, and the next test installs afresh.
      await cluster.call('PATCH', CLAIM, { body: { metadata: { finalizers: null } } });
      for (const path of left) await cluster.call('DELETE', path);
    });

    test('kustomize installs, applies again with no diff, and uninstalls', async () => {
      await installCrds(cluster);
      await succeeds(cluster.kubectl(['apply', '-k', MANIFESTS]));
      const { pod } = await runOnePod(cluster);
      await pod.stop('SIGKILL');

      const before = await written(cluster);
      expect(await succeeds(cluster.kubectl(['diff', '-k', MANIFESTS]))).toBe('');
      await succeeds(cluster.kubectl(['apply', '-k', MANIFESTS]));
      expect(await written(cluster)).toEqual(before);
      await succeeds(cluster.kubectl(['apply', '--server-side', '-k', MANIFESTS]));
      expect((await written(cluster)).slice(1)).toEqual(before.slice(1));

      // From 1.23 on, the namespace's label has the API server enforce the restricted level.
      for (const workload of [DEPLOYMENT, STATEFUL_SET]) {
        const { spec } = (await cluster.call('GET', workload)).body.spec.template;
        const body = { metadata: { name: 'usher' }, spec };
        expect((await cluster.call('POST', `/api/v1/namespaces/${NS}/pods?dryRun=All`, { body })).status).toBe(201);
      }

      await succeeds(cluster.kubectl(['delete', '-k', MANIFESTS, '--wait=false']));
      await expectNothingIntercepts(cluster, 'after-kustomize');
    });
  });
}
