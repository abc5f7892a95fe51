// The real Job controller makes the pods, and the real scheduler binds them.

import { afterAll, beforeAll, expect, test } from 'vitest';
import { create, createNodes, describeCluster, get } from '../harness/cluster-suite.ts';
import { BETA_OS, job, node, OS, objectPath, requiredAffinity } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { NEW, OLD, VERSIONS } from '../harness/programs.ts';
import { type Serving, startWebhook } from '../harness/usher.ts';

const BUILD = 'node.kubernetes.io/windows-build';
const flags = ['--enable-admission-plugins=PodNodeSelector', '--allow-privileged'];
const selecting = (nodeSelector: object) => ({ pod: { nodeSelector } });
const saying = (os: string) => ({ metadata: { annotations: { 'kube-usher.io/os': os } } });

for (const version of VERSIONS) {
  describeCluster(
    'scheduling',
    version,
    (cluster) => {
      let webhook: Serving;
      const pods = async () => (await cluster.call('GET', '/api/v1/pods')).body.items;
      const nodesOf = (prefix: string, count = 1) =>
        until(`${prefix} to be bound`, async () => {
          const bound = (await pods()).filter(
            ({ metadata, spec }) => metadata.name.startsWith(`${prefix}-`) && spec.nodeName,
          );
          return bound.length === count && bound.map(({ spec }) => spec.nodeName);
        });
      const deletePods = async () => {
        for (const plural of ['apis/batch/v1/namespaces/default/jobs', 'api/v1/namespaces/default/pods']) {
          await cluster.call('DELETE', `/${plural}?gracePeriodSeconds=0&propagationPolicy=Background`);
        }
      };
      const seen = (parts: object, reason: string) =>
        until('the webhook to see the change', async () => {
          await cluster.call('POST', '/apis/batch/v1/namespaces/default/jobs?dryRun=All', {
            body: job('probe', parts),
          });
          return webhook.records().at(-1).findings[0].reason.includes(reason);
        });

      beforeAll(async () => {
        await createNodes(cluster, [
          node('linux', 'linux'),
          node('windows', 'windows', { labels: { pool: 'win', [BUILD]: '10.0.20348' } }),
          node('virtual', undefined, {
            labels: { [BETA_OS]: 'linux', type: 'virtual' },
            taints: [{ key: 'virtual', effect: 'NoSchedule' }],
          }),
        ]);
        for (const [name, nodeSelector] of Object.entries({
          'by-os': { [OS]: 'windows' },
          'by-pool': { pool: 'win' },
        })) {
          await create(cluster, {
            apiVersion: 'node.k8s.io/v1',
            kind: 'RuntimeClass',
            metadata: { name },
            handler: 'runhcs',
            scheduling: { nodeSelector },
          });
        }
        cluster.startControllers('garbagecollector,job,serviceaccount');
        cluster.startScheduler();
        webhook = await startWebhook(cluster);
        await until('the default account', () =>
          get(cluster, { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default' } }),
        );
      });
      afterAll(() => webhook?.stop());

      test('of 50 plain Jobs none is bound to Windows, and some are with the rule off', async () => {
        const onWindows = async (prefix: string) => {
          await cluster.kubectl(
            ['create', '-f', '-'],
            Array.from({ length: 50 }, (_, index) => job(`${prefix}-${index}`)),
          );
          return (await nodesOf(prefix, 50)).filter((name) => name === 'windows').length;
        };
        expect(await onWindows('on')).toBe(0);
        await webhook.configure({ rules: { 'job-os-label': 'off' } });
        expect(await onWindows('off')).toBeGreaterThan(0);
        await webhook.configure({});
        await deletePods();
      });

      const hostProcess = { hostNetwork: true, securityContext: { windowsOptions: { hostProcess: true } } };
      test.each([
        ['stable-key', selecting({ [OS]: 'windows' }), 'windows'],
        ['beta-key', selecting({ [BETA_OS]: 'windows' }), 'windows'],
        [
          'affinity',
          { pod: { affinity: requiredAffinity([{ key: OS, operator: 'In', values: ['windows'] }]) } },
          'windows',
        ],
        ['annotation', saying('windows'), 'windows'],
        ['build', selecting({ [BUILD]: '10.0.20348' }), 'windows'],
        ['node-name', { pod: { nodeName: 'windows' } }, 'windows'],
        ['custom-label', selecting({ pool: 'win' }), 'windows'],
        ['class-by-os', { pod: { runtimeClassName: 'by-os' } }, 'windows'],
        ['class-by-pool', { pod: { runtimeClassName: 'by-pool' } }, 'windows'],
        [
          'beta-only-node',
          { pod: { nodeSelector: { type: 'virtual' }, tolerations: [{ key: 'virtual', operator: 'Exists' }] } },
          'virtual',
        ],
        ...(version === OLD
          ? []
          : [
              ['os-field', { pod: { os: { name: 'windows' } } }, 'windows'],
              ['host-process', { pod: hostProcess }, 'windows'],
            ]),
      ])('a Job placed by %s is bound', async (name, parts, expected) => {
        await create(cluster, job(name, parts));
        expect(await nodesOf(name)).toEqual([expected]);
      });

      test.each([
        ['os', `${OS}=windows`],
        ['pool', 'pool=win'],
      ])('a Job in a brand-new namespace that is pinned by %s is bound', async (by, selector) => {
        const namespace = `pinned-${by}`;
        await create(cluster, {
          apiVersion: 'v1',
          kind: 'Namespace',
          metadata: { name: namespace, annotations: { 'scheduler.alpha.kubernetes.io/node-selector': selector } },
        });
        await create(cluster, { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'runner', namespace } });
        await create(
          cluster,
          job(namespace, {
            metadata: { namespace },
            pod: { serviceAccountName: 'runner', automountServiceAccountToken: false },
          }),
        );
        expect(await nodesOf(namespace)).toEqual(['windows']);
      });

      test('a Job for a pool that is scaled to zero is bound once the pool grows', async () => {
        await create(cluster, job('waiting', selecting({ pool: 'spare' })));
        await createNodes(cluster, [node('spare', 'windows', { labels: { pool: 'spare' } })]);
        expect(await nodesOf('waiting')).toEqual(['spare']);
        await cluster.call('DELETE', objectPath(node('spare')));
      });

      test.runIf(version === NEW)('a suspended Job that a queue sends to a Windows pool is bound there', async () => {
        const queued = await create(cluster, job('queued', { spec: { suspend: true } }));
        expect(queued.spec.template.spec.nodeSelector).toBeUndefined();
        const body = { spec: { suspend: false, template: { spec: { nodeSelector: { pool: 'win' } } } } };
        expect((await cluster.call('PATCH', objectPath(queued), { body })).status).toBe(200);
        expect(await nodesOf('queued')).toEqual(['windows']);
      });

      test('a Job is bound to Windows when every Linux node is tainted', async () => {
        await cluster.call('PATCH', objectPath(node('linux')), {
          body: { spec: { taints: [{ key: 'reserved', effect: 'NoSchedule' }] } },
        });
        await seen({}, 'tolerates no node');
        await create(cluster, job('untolerating'));
        expect(await nodesOf('untolerating')).toEqual(['windows']);
      });
    },
    { flags },
  );
}
