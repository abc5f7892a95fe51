// Running workloads, while the webhook is turned on, turned off, restarted or down.

import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { get } from '../harness/cluster-suite.ts';
import { OS, objectPath, requiredAffinity } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { NEW } from '../harness/programs.ts';
import { removeWebhook, startWebhook } from '../harness/usher.ts';
import { LINUX, MIXED, WINDOWS, WINDOWS_RESOURCE } from './mixed-cluster.ts';
import { outcomesOf, podsOf } from './outcomes.ts';
import { EVERY_KIND, type Stage } from './stage.ts';
import { merged, requiredOs, type Workload, workload } from './workloads.ts';

const KINDS = ['Deployment', 'StatefulSet', 'DaemonSet'];

export function rolloutsSuite(stage: Stage) {
  const { cluster } = stage;

  async function kubectl(args: string[], manifests: Workload[]) {
    expect(await cluster.kubectl([...args, '-f', '-'], manifests)).toMatchObject({ code: 0 });
  }

  /** A controller restarts pods when its template changes, so both must stay as they are. */
  async function stateOf(manifests: Workload[]) {
    const stored = await Promise.all(manifests.map((each) => get(cluster, each)));
    const pods = await podsOf(cluster, ...manifests.map(({ metadata }) => metadata.name));
    return { templates: stored.map(({ spec }) => spec.template), pods: pods.map(({ metadata }) => metadata.uid) };
  }

  async function expectNoRestart(manifests: Workload[], settings: object) {
    await outcomesOf(cluster, manifests);
    const before = await stateOf(manifests);
    await stage.webhook(settings);
    for (const args of [['apply'], ['label', 'seen=yes'], ['apply', '--server-side'], ['replace']]) {
      await kubectl(args, manifests);
      expect(await stateOf(manifests), args.join(' ')).toEqual(before);
    }
  }

  describe('running workloads', () => {
    beforeAll(() => stage.reset(MIXED));

    test('turning the rules on restarts no pod, and new pods go to Linux', async () => {
      const manifests = KINDS.map((kind) => workload(kind, stage.uniqueName()));
      await kubectl(['apply'], manifests);
      await expectNoRestart(manifests, EVERY_KIND);
      const scaled = merged(manifests[0], { spec: { replicas: 2 } });
      await cluster.call('PATCH', objectPath(scaled), { body: { spec: { replicas: 2 } } });
      await outcomesOf(cluster, [scaled]);
      const pods = (await podsOf(cluster, scaled.metadata.name)).map(({ spec }) => [
        spec.nodeName,
        ...requiredOs(spec),
      ]);
      expect(pods.sort()).toEqual([[LINUX, 'linux'], [WINDOWS]]);
    });

    test("a new image keeps a DaemonSet's OS, and a new placement decides it again", async () => {
      await stage.webhook(EVERY_KIND);
      const name = stage.uniqueName();
      const after = async (parts) => {
        const manifest = workload('DaemonSet', name, parts);
        await kubectl(['apply'], [manifest]);
        return requiredOs((await get(cluster, manifest)).spec.template.spec);
      };
      expect(await after({})).toEqual(['linux']);
      expect(await after({ container: { image: 'shop/tool:2' } })).toEqual(['linux']);
      expect(await after({ pod: { nodeSelector: { pool: 'win' } } })).not.toContain('linux');
      await until('a pod on Windows', async () =>
        (await podsOf(cluster, name)).some(({ spec }) => spec.nodeName === WINDOWS),
      );
      expect(await after({ pod: { nodeSelector: { pool: 'general' } } })).not.toContain('windows');
    });

    test.each([
      ['a Windows image', { container: { image: 'shop/tool:ltsc2022' } }],
      [
        'a resource that only Windows nodes offer',
        { container: { resources: { limits: { [WINDOWS_RESOURCE]: '1' } } } },
      ],
      ['the pod label for Windows', { template: { labels: { [OS]: 'windows' } } }],
    ])('a DaemonSet that is updated with %s is no longer held on Linux', async (_, parts) => {
      await stage.webhook(EVERY_KIND);
      const name = stage.uniqueName();
      const updated = workload('DaemonSet', name, parts);
      for (const manifest of [workload('DaemonSet', name), updated]) await kubectl(['apply'], [manifest]);
      expect(requiredOs((await get(cluster, updated)).spec.template.spec)).not.toContain('linux');
    });

    test('turning the rules off restarts no pod', async () => {
      await stage.webhook(EVERY_KIND);
      const manifests = KINDS.map((kind) => workload(kind, stage.uniqueName()));
      await kubectl(['apply'], manifests);
      expect((await outcomesOf(cluster, manifests)).map(({ nodes }) => nodes)).toEqual(KINDS.map(() => [LINUX]));
      await expectNoRestart(manifests, {});
    });

    test.runIf(cluster.version === NEW)(
      'a bare Pod with its own affinity still takes an apply once its rule is off',
      async () => {
        await stage.webhook(EVERY_KIND);
        const pod = workload('Pod', stage.uniqueName(), {
          pod: { affinity: requiredAffinity([{ key: 'pool', operator: 'Exists' }]) },
        });
        await kubectl(['apply'], [pod]);
        await stage.webhook({});
        await kubectl(['apply'], [pod]);
        expect(requiredOs((await get(cluster, pod)).spec)).toEqual(['linux']);
      },
    );

    test('with the webhook down, every Pod is admitted, even when it is set to fail closed', async () => {
      await stage.stopWebhook();
      const webhook = await startWebhook(cluster, { settings: EVERY_KIND, args: ['--fail-closed'] });
      onTestFinished(() => removeWebhook(cluster, webhook));
      const placed = await stage.place('Pod');
      await webhook.stop('SIGKILL');

      expect((await stage.send('Job')).answer.text).toContain('failed calling webhook');
      const ofJob = { 'job-name': 'a', 'controller-uid': 'b', 'batch.kubernetes.io/job-name': 'a' };
      const sent = await Promise.all([
        ...(['Pod', 'Deployment', 'StatefulSet', 'DaemonSet'] as const).map((way) => stage.send(way)),
        stage.send('Pod', { template: { labels: ofJob } }),
      ]);
      expect((await stage.outcomes(sent)).filter(({ nodes }) => !nodes.length)).toEqual([]);
      const relabel = { body: { metadata: { labels: { seen: 'yes' } } } };
      expect((await cluster.call('PATCH', objectPath(placed.manifest), relabel)).status).toBe(200);
    });
  });
}
