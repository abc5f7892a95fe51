import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { BIG_TEXT, objects, toJson } from '../fixtures/generated-objects.ts';
import { rkeAddonJob } from '../fixtures/real-writes.ts';
import { create, createNodes, describeCluster, get } from '../harness/cluster-suite.ts';
import { kubectlCreate } from '../harness/kubectl.ts';
import {
  BETA_OS,
  collectionPath,
  job,
  node,
  OPERATOR,
  OS,
  objectPath,
  operation,
  taskGroup,
} from '../harness/objects.ts';
import { NEW, OLD, VERSIONS } from '../harness/programs.ts';
import { installCrds, type Serving, startWebhook, validatingHookActive } from '../harness/usher.ts';

const ROLE = 'node-role.kubernetes.io';
const controlPlane = [{ key: `${ROLE}/control-plane`, operator: 'Exists' }];
const workers = ['control-plane', 'controlplane', 'master'].map((role) => ({
  key: `${ROLE}/${role}`,
  operator: 'DoesNotExist',
}));
const PLANS = {
  up: { upgrade: { kubernetesVersion: 'v1.34.3' } },
  renew: { renewCertificates: {} },
  custom: { custom: { workflow: [{ metadata: { name: 'first' } }, { metadata: { name: 'second' } }] } },
};
const sample = fc.sample(objects, { seed: 20270102, numRuns: 250 });

for (const version of VERSIONS) {
  describeCluster('mutation', version, (cluster) => {
    const osKey = version === OLD ? BETA_OS : OS;
    const tryCreate = (object) =>
      cluster.call('POST', `${collectionPath({ ...object, metadata: {} })}?dryRun=All`, { body: toJson(object) });
    const operations = {};
    const acceptedWithoutUs = [];
    let webhook: Serving;

    beforeAll(async () => {
      await installCrds(cluster);
      await createNodes(cluster, [
        node('control-1', 'linux', { labels: { disk: 'ssd', [`${ROLE}/control-plane`]: '' } }),
      ]);
      for (const [name, spec] of Object.entries(PLANS)) {
        operations[name] = await create(
          cluster,
          operation(name, spec, { [`${OPERATOR}/uid`]: `id-${name}`, team: 'infra' }),
        );
      }
      for (const object of sample) if ((await tryCreate(object)).status === 201) acceptedWithoutUs.push(object);
      webhook = await startWebhook(cluster);
      await validatingHookActive(cluster);
    });
    afterAll(() => webhook?.stop());

    test(`a Job gets ${osKey} in silence, and a record`, async () => {
      const { stored, stderr } = await kubectlCreate(cluster, job('plain'));
      expect([stored.spec.template.spec.nodeSelector, stderr]).toEqual([{ [osKey]: 'linux' }, '']);
      await expect
        .poll(() => webhook.records().filter(({ name }) => name === 'plain'))
        .toMatchObject([
          { outcome: 'mutated', clusterVersion: version, user: { username: 'admin' }, changes: [{ after: 'linux' }] },
        ]);
    });

    test("RKE's addon Job is admitted unchanged", async () => {
      const addon = rkeAddonJob(osKey);
      const { metadata, spec } = (await kubectlCreate(cluster, addon)).stored;
      expect([metadata.annotations, spec.template.spec.nodeSelector]).toEqual([undefined, undefined]);
      expect(spec.template.spec.affinity).toEqual(addon.spec.template.spec.affinity);
      await expect
        .poll(() => webhook.records().find(({ name }) => name === addon.metadata.name)?.outcome)
        .toBe('skipped');
    });

    test('a manual selector that the API server would refuse is made to work', async () => {
      const spec = { manualSelector: true, selector: { matchLabels: { run: '7' } } };
      expect((await kubectlCreate(cluster, job('manual', { spec }))).stored.spec.template.metadata.labels).toEqual({
        run: '7',
      });
    });

    test('a large integer is stored whole', async () => {
      const body = JSON.stringify(job('big', { spec: { activeDeadlineSeconds: 1 } })).replace(':1}', `:${BIG_TEXT}}`);
      const { text } = await cluster.call('POST', collectionPath(job('big')), { body });
      expect(text).toContain(`"activeDeadlineSeconds":${BIG_TEXT}`);
      expect(text).toContain('"linux"');
    });

    test('our own namespace is left out', async () => {
      expect(
        (await create(cluster, job('own', { metadata: { namespace: 'kube-usher' } }))).spec.template.spec.nodeSelector,
      ).toBeUndefined();
    });

    describe.each(['TaskGroup', 'RuntimeTaskGroup'])('a %s that only names its Operation', (kind) => {
      test.each([
        ['up-01-upgrade-cp-1', 'up', '01', 'upgrade-cp-1', controlPlane, 'Head'],
        ['up-02-upgrade-cp-n', 'up', '02', 'upgrade-cp-n', controlPlane, 'Tail'],
        ['up-02-upgrade-w', 'up', '02', 'upgrade-w', workers, undefined],
        ['renew-01-renew-cp', 'renew', '01', 'renew-cp', controlPlane, undefined],
        ['second', 'custom', '02', 'second', undefined, undefined],
      ])('is filled as %s', async (...[name, owner, order, step, matchExpressions, nodeFilter]) => {
        const { stored, stderr } = await kubectlCreate(cluster, taskGroup(name, { kind, owner }));
        const { apiVersion, metadata } = operations[owner];
        const labels = {
          ...metadata.labels,
          [`${OPERATOR}/operation`]: owner,
          [`${OPERATOR}/order`]: order,
          [`${OPERATOR}/taskgroup`]: step,
        };
        expect(stored.metadata.ownerReferences).toEqual([
          { apiVersion, kind: 'Operation', name: owner, uid: metadata.uid, controller: true, blockOwnerDeletion: true },
        ]);
        expect([
          stored.metadata.labels,
          stored.spec.selector.matchLabels,
          stored.spec.template.metadata.labels,
        ]).toEqual([labels, labels, labels]);
        expect(stored.spec.nodeSelector).toEqual(
          matchExpressions && { matchExpressions, matchLabels: { [osKey]: 'linux' } },
        );
        expect([stored.spec.nodeFilter, stored.status, stderr]).toEqual([nodeFilter, { phase: 'Pending' }, '']);
      });
    });

    test('a TaskGroup with no spec at all is filled too', async () => {
      const { stored } = await kubectlCreate(cluster, { ...taskGroup('bare', { owner: 'renew' }), spec: undefined });
      expect(stored.spec.selector.matchLabels).toEqual(stored.spec.template.metadata.labels);
    });

    test('a TaskGroup whose Operation is missing is refused', async () => {
      const group = taskGroup('early', { owner: 'absent' });
      expect((await cluster.kubectl(['create', '-f', '-'], group)).stderr).toContain('create the Operation first');
      expect(await get(cluster, group)).toBeUndefined();
      expect((await kubectlCreate(cluster, group, '--dry-run=server')).stderr).toContain(
        'Warning: owner-reference: no owner added',
      );
    });

    test('what the API server accepts without us it accepts with us, unless a validating rule says why', async () => {
      for (const kind of ['TaskGroup', 'RuntimeTaskGroup'])
        await cluster.call('DELETE', collectionPath(taskGroup('', { kind })));
      const refusals = [];
      for (const object of acceptedWithoutUs) {
        const { status, body, headers } = await tryCreate(object);
        expect(headers.warning ?? '').not.toContain('internal error');
        if (status !== 201) refusals.push(body.message);
      }
      expect(
        refusals.filter((message) => !/validate\.kube-usher\.io" denied the request: \w+-spec: /.test(message)),
      ).toEqual([]);
      expect(acceptedWithoutUs.length - refusals.length).toBeGreaterThan(70);
    });

    test('a rule goes from audit to enforce for one team by its label, until the override expires', async () => {
      const teams = ['ml', 'shop'];
      for (const name of teams) await create(cluster, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
      const placed = () =>
        Promise.all(
          teams.map(async (namespace) => {
            const body = job('trial', { metadata: { namespace } });
            const answer = await cluster.call('POST', `${collectionPath(body)}?dryRun=All`, { body });
            return answer.body.spec.template.spec.nodeSelector !== undefined;
          }),
        );
      const namespaceGets = async () =>
        (await cluster.call('GET', '/metrics')).text
          .match(/^apiserver_request_total\{.*resource="namespaces".*verb="GET".*/gm)
          ?.filter((line) => line.includes('code="200"'));
      const rollOut = (until: string) =>
        webhook.configure({
          rules: { 'job-os-label': 'audit' },
          overrides: [
            { rules: ['job-os-label'], namespaceLabels: { team: 'ml' }, mode: 'enforce', until, reason: 'first' },
          ],
        });

      await rollOut('2999-01-01');
      expect(await placed()).toEqual([false, false]);
      await cluster.call('PATCH', '/api/v1/namespaces/ml', { body: { metadata: { labels: { team: 'ml' } } } });
      await expect.poll(placed).toEqual([true, false]);
      await expect
        .poll(() => webhook.records().findLast(({ namespace }) => namespace === 'ml').findings)
        .toMatchObject([{ mode: 'enforce', override: { index: 0, reason: 'first' } }]);
      // The API server of 1.21 gets the default namespace by itself, every few seconds.
      await expect
        .poll(async () => {
          const before = await namespaceGets();
          await placed();
          return String(await namespaceGets()) === String(before);
        })
        .toBe(true);

      const end = Date.now() + 3000;
      await rollOut(new Date(end).toISOString());
      await expect.poll(placed).toEqual([false, false]);
      expect(Date.now()).toBeGreaterThanOrEqual(end);
      await webhook.configure({});
    });

    test.runIf(version === NEW)('the version follows the oldest control-plane kubelet, and no worker', async () => {
      const keyNow = async () => Object.keys((await tryCreate(job('a'))).body.spec.template.spec.nodeSelector);
      const old = node('control-2', 'linux', {
        labels: { [`${ROLE}/master`]: '' },
        kubeletVersion: 'v1.21.14-rancher1-1',
      });
      await createNodes(cluster, [node('worker', 'linux', { kubeletVersion: 'v1.20.0' }), old]);
      await expect.poll(keyNow).toEqual([BETA_OS]);
      await cluster.call('PATCH', `${objectPath(old)}/status`, {
        body: { status: { nodeInfo: { kubeletVersion: 'v1.22.4-rancher1-1' } } },
      });
      await expect.poll(keyNow).toEqual([OS]);
    });

    test('the registration is as documented, and follows the settings', async () => {
      const entries = async () => {
        const { stdout } = await cluster.kubectl([
          'get',
          'mutatingwebhookconfigurations,validatingwebhookconfigurations',
          '-o',
          'json',
        ]);
        return JSON.parse(stdout).items.flatMap(({ webhooks }) => webhooks);
      };
      const all = await entries();
      expect(
        all.map(
          ({ name, rules, failurePolicy }) => `${name} ${rules.flatMap(({ resources }) => resources)} ${failurePolicy}`,
        ),
      ).toEqual([
        'jobs.mutate.kube-usher.io jobs Ignore',
        'system-jobs.mutate.kube-usher.io jobs Ignore',
        ...(cluster.version === NEW ? ['job-pods', 'unlabelled-job-pods'] : ['job-pods']).map(
          (name) => `${name}.mutate.kube-usher.io pods Ignore`,
        ),
        'operator-taskgroups.mutate.kube-usher.io taskgroups,runtimetaskgroups Ignore',
        'taskgroups.mutate.kube-usher.io taskgroups,runtimetaskgroups Fail',
        'nodegroups.mutate.kube-usher.io nodegroups Ignore',
        ...(cluster.version === NEW ? ['pods.mutate.kube-usher.io pods Ignore'] : []),
        'daemonsets.mutate.kube-usher.io daemonsets Ignore',
        'nodegroups.validate.kube-usher.io nodegroups Ignore',
        'nodegroup-statuses.validate.kube-usher.io nodegroups/status Ignore',
        'operator-taskgroups.validate.kube-usher.io taskgroups,runtimetaskgroups Ignore',
        'taskgroups.validate.kube-usher.io taskgroups,runtimetaskgroups Fail',
        'taskgroup-statuses.validate.kube-usher.io taskgroups/status,runtimetaskgroups/status Ignore',
        'operations.validate.kube-usher.io operations Ignore',
      ]);
      for (const entry of all)
        expect(entry).toMatchObject({ matchPolicy: 'Equivalent', sideEffects: 'None', timeoutSeconds: 3 });
      await webhook.configure({ rules: { 'job-status': 'audit' } });
      await expect
        .poll(async () => (await entries()).map(({ name }) => name))
        .toContain('job-statuses.validate.kube-usher.io');
    });
  });
}
