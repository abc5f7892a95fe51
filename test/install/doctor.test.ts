import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { issueCa } from '../../src/pki/issue.ts';
import { create, describeCluster } from '../harness/cluster-suite.ts';
import { objectPath, taskGroup } from '../harness/objects.ts';
import { freePort, until } from '../harness/processes.ts';
import { helmProgram, NEW } from '../harness/programs.ts';
import { installCrds, removeWebhook, type Serving, startWebhook, usher } from '../harness/usher.ts';
import {
  accountKubeconfig,
  type Deployment,
  helmInstall,
  MUTATING,
  NS,
  runDeployment,
  secret,
  secretPath,
  tryJob,
  untilCalled,
  webhooks,
} from './support/installation.ts';
import { metricsInUse } from './support/monitoring.ts';

describeCluster('doctor and start-up', NEW, (cluster) => {
  const doctor = (...args: string[]) => usher(['doctor', '--kubeconfig', cluster.kubeconfig, ...args]);
  const serve = (kubeconfig: string, ...args: string[]) =>
    usher(['serve', '--listen=127.0.0.1:0', '--health-listen=127.0.0.1:0', '--kubeconfig', kubeconfig, ...args]);
  const jsonPatch = (path: string, ...body: object[]) =>
    cluster.call('PATCH', path, { body, contentType: 'application/json-patch+json' });

  /** Returns the report, having checked that these checks, and no others, fail with a remedy. */
  async function expectFailures(checks: string[], ...args: string[]) {
    const { code, stdout, stderr } = await doctor(...args);
    const failed = [...stdout.matchAll(/^fail {2}(\w+).*\n +remedy: \w/gm)].map(([, name]) => name);
    expect([failed, code], stdout + stderr).toEqual([checks, checks.length ? 1 : 0]);
    expect(stdout).not.toMatch(/[0-9a-f]{32}/);
    return stdout;
  }

  async function uninstall(webhook: Serving) {
    await removeWebhook(cluster, webhook);
    for (const name of ['tls', 'token', 'signing-key', 'keyring'])
      await cluster.call('DELETE', secretPath(`kube-usher-${name}`));
  }

  test('with nothing installed, doctor says so', async () => {
    expect(await expectFailures(['registration', 'endpoints'])).toContain('there is no Deployment');
  });

  test('a webhook outside the cluster is healthy, follows its settings, and hands over to the next', async () => {
    const first = await startWebhook(cluster, { settings: { rules: { 'job-status': 'warn' } } });
    await expectFailures([], '--config', first.config);
    await jsonPatch(MUTATING, { op: 'remove', path: '/webhooks/0/clientConfig/caBundle' });
    await until('the repair', async () => (await webhooks(cluster))[0].clientConfig.caBundle);
    await cluster.call('PATCH', secretPath('kube-usher-token'), { body: { data: { issued: btoa('2020-01-01') } } });
    await until('the daily token', async () => !(await secret(cluster, 'kube-usher-token')).issued?.startsWith('2020'));
    await first.configure({});
    await expect.poll(async () => JSON.stringify(await webhooks(cluster))).not.toContain('job-statuses');

    // The first is still running, and must not take the registration back.
    const second = await startWebhook(cluster, { args: ['--fail-closed'] });
    await expect.poll(() => first.metrics()).toContain('usher_registered 0');
    await expectFailures([], '--fail-closed');
    await first.stop();
    await uninstall(second);
  });

  test('other mutating webhooks that can change where a pod runs after ours are named', async () => {
    const webhook = await startWebhook(cluster);
    expect(await expectFailures([])).toMatch(/^ok +neighbours +no mutating webhook runs after ours/m);
    const others = Object.entries({
      'a-jobs': { apiGroups: ['batch'], resources: ['jobs'] },
      'istio-sidecar-injector': { resources: ['pods'] },
      kyverno: { apiGroups: ['*'], resources: ['*/*'], operations: ['*'] },
      'pod-updates': { resources: ['pods'], operations: ['UPDATE'] },
      'pod-bindings': { resources: ['pods/binding'] },
      queue: { apiGroups: ['batch'], resources: ['cronjobs', 'jobs'] },
    }).map(([name, rule]) => ({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'MutatingWebhookConfiguration',
      metadata: { name },
      webhooks: [
        {
          name: 'other.example.com',
          admissionReviewVersions: ['v1'],
          sideEffects: 'None',
          clientConfig: { url: webhook.url },
          objectSelector: { matchLabels: { never: 'called' } },
          rules: [{ apiGroups: [''], apiVersions: ['*'], operations: ['CREATE'], ...rule }],
        },
      ],
    }));
    for (const other of others) await create(cluster, other);
    expect((await expectFailures([])).match(/^note +neighbours +(.*)\n +remedy: .*pod-os-label/m)?.[1]).toBe(
      'after ours on Jobs: kyverno, queue; after ours on Pods: kyverno; ' +
        'before ours on Pods, but after a Job got its label: istio-sidecar-injector',
    );
    for (const other of others) await cluster.call('DELETE', objectPath(other));
    await uninstall(webhook);
  });

  test('expired overrides are named, and one that relaxes the probed namespace is no failure', async () => {
    const overrides = [
      { namespaces: ['ml-*'], mode: 'off', until: '2020-03-31', reason: 'moving to Windows images' },
      { namespaceLabels: { 'kubernetes.io/metadata.name': 'default' }, mode: 'audit', until: '2999-01-01' },
    ];
    const webhook = await startWebhook(cluster, { settings: { overrides } });
    const report = await expectFailures([], '--config', webhook.config);
    expect(report).toMatch(/^warn +overrides +overrides\[0] \("moving to Windows images"\) expired on 2020-03-31\n/m);
    expect(report).toMatch(/^warn +path +not proven, since no rule changes a Job in the namespace default/m);
    expect(await expectFailures([], '--config', webhook.config, '--probe-namespace=kube-public')).toMatch(/^ok +path/m);
    await uninstall(webhook);
  });

  test('an API server that cannot be reached, or that refuses the credentials, is named', async () => {
    const nowhere = `https://127.0.0.1:${await freePort()}`;
    const unreachable = await serve(cluster.kubeconfigFor('token', nowhere));
    expect(unreachable).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`cannot reach the API server at ${nowhere}`),
    });
    expect((await serve(cluster.kubeconfigFor('wrong'))).stderr).toContain('does not accept our credentials');
  });

  describe.skipIf(!helmProgram())('installed by the chart', () => {
    let deployment: Deployment;
    beforeAll(async () => {
      await installCrds(cluster);
      await helmInstall(cluster, { auditStore: { enabled: false } });
      deployment = await runDeployment(cluster);
    });
    afterAll(() => deployment?.stop());

    test('before any pod has run, Jobs are admitted and doctor lists what is lacking', async () => {
      await expectFailures(['trust', 'expiry', 'token', 'endpoints', 'path']);
      expect(await tryJob(cluster)).toBe('not changed');
    });

    test('missing permissions are listed at start, and --url will not disturb the installation', async () => {
      await create(cluster, { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'bare', namespace: NS } });
      const { code, stderr } = await serve(await accountKubeconfig(cluster, 'bare'));
      expect(code).toBe(2);
      expect(stderr).toMatch(/may not list nodes, .*patch secrets\/kube-usher-tls.*; bind it to the ClusterRole/);
      expect((await serve(cluster.kubeconfig, '--url=https://127.0.0.1:1')).stderr).toContain(
        'is installed in this cluster',
      );
    });

    test("the account can neither read other Secrets, make any, nor change others' webhooks", async () => {
      const as = `system:serviceaccount:${NS}:kube-usher`;
      const body = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'other' } };
      const apply = { as, body, contentType: 'application/apply-patch+yaml' };
      const answers = await Promise.all([
        cluster.call('GET', secretPath(''), { as }),
        cluster.call('GET', secretPath('other'), { as }),
        cluster.call('POST', secretPath(''), { as, body }),
        cluster.call('PATCH', `${secretPath('other')}?fieldManager=test`, apply),
        cluster.call('GET', '/api/v1/namespaces/default/secrets/kube-usher-tls', { as }),
        cluster.call('PATCH', `${MUTATING}-other`, { as, body: {} }),
        cluster.call('DELETE', MUTATING, { as }),
      ]);
      expect(answers.map(({ status }) => status)).toEqual(answers.map(() => 403));
    });

    test('a healthy installation passes, and has every metric that the alerts read', async () => {
      const pod = await deployment.startPod();
      await untilCalled(cluster);
      // Nothing dials these addresses: the API server calls the Service's.
      const endpoints = ['192.0.2.1', '192.0.2.2'].map((address) => ({
        addresses: [address],
        conditions: { ready: true },
      }));
      const metadata = { name: 'kube-usher', labels: { 'kubernetes.io/service-name': 'kube-usher' } };
      const slices = `/apis/discovery.k8s.io/v1/namespaces/${NS}/endpointslices`;
      await cluster.call('POST', slices, { body: { metadata, addressType: 'IPv4', endpoints } });
      const report = await expectFailures([]);
      expect(report).toMatch(/^ok +path +a dry-run Job in default came back changed/m);
      expect(report.match(/^warn .*/gm)).toEqual([expect.stringContaining('kept only in pod logs')]);
      expect((await cluster.call('GET', '/apis/batch/v1/jobs')).body.items).toEqual([]);
      const metrics = await pod.metrics();
      expect(metricsInUse('usher_').filter((name) => !metrics.includes(name))).toEqual([]);
    });

    test('settings that were edited behind the chart show as mismatches', async () => {
      const path = `/api/v1/namespaces/${NS}/configmaps/kube-usher`;
      const edit = (text: string) => cluster.call('PATCH', path, { body: { data: { 'settings.yaml': text } } });
      await edit('{ rules: { job-status: warn }, owners: { kinds: [Deployment.apps] } }');
      const report = await expectFailures(['registration', 'permissions']);
      expect(report).toContain('job-statuses.validate.kube-usher.io is missing');
      expect(report).toContain('may not get deployments');
      await edit('{ rules: { pod-os-label: enforce } }');
      expect(await expectFailures(['registration', 'permissions'])).toContain('may not get replicasets');
      await edit('{}');
    });

    test('a webhook that cannot be reached fails only the path, and the API server counts it', async () => {
      await deployment.killPods();
      expect(await expectFailures(['path'])).toContain('firewall');
      await expect(create(cluster, taskGroup('refused'))).rejects.toThrow('failed calling webhook');
      const { text } = await cluster.call('GET', '/metrics');
      for (const name of metricsInUse('apiserver_')) expect(text).toMatch(new RegExp(`^${name}{.*kube-usher.io"`, 'm'));
      expect(text).toMatch(/rejection_count{error_type="calling_webhook_error".*kube-usher.io"/);
    });

    test('a foreign caBundle and a changed policy are found, and the token is never printed', async () => {
      const { cert } = await issueCa({ now: new Date(), lifetimeMs: 60_000 });
      await jsonPatch(
        MUTATING,
        { op: 'replace', path: '/webhooks/0/clientConfig/caBundle', value: btoa(cert) },
        { op: 'replace', path: '/webhooks/0/failurePolicy', value: 'Fail' },
      );
      await until('a refusal', async () => (await tryJob(cluster))?.includes('failed calling webhook'));
      const report = await expectFailures(['registration', 'trust', 'path']);
      expect(report).toContain('differs in failurePolicy');
      expect(report).toContain('/mutate/<token>');
    });
  });
});
