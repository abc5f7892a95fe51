// Writes with nothing to decide cause no call, on a server that has matchConditions. The API server counts the calls.

import { beforeAll, describe, expect, test } from 'vitest';
import { create } from '../harness/cluster-suite.ts';
import { BETA_OS, OS, objectPath, requiredAffinity } from '../harness/objects.ts';
import { LINUX, MIXED } from './mixed-cluster.ts';
import { podsOf } from './outcomes.ts';
import { EVERY_KIND, type Stage } from './stage.ts';
import { oneOf, workload } from './workloads.ts';

const CALLS = /^apiserver_admission_webhook_admission_duration_seconds_count\{.*kube-usher\.io.*\} (\d+)$/gm;

export function callsSuite(stage: Stage) {
  const { cluster } = stage;

  async function callsDuring(write: () => Promise<unknown>) {
    const total = async () =>
      [...(await cluster.call('GET', '/metrics')).text.matchAll(CALLS)].reduce(
        (sum, [, count]) => sum + Number(count),
        0,
      );
    const before = await total();
    await write();
    return (await total()) - before;
  }

  async function relabel(object) {
    const body = { metadata: { labels: { seen: stage.uniqueName() } } };
    expect((await cluster.call('PATCH', objectPath(object), { body })).status).toBe(200);
  }
  const idleJob = (pod = {}) => create(cluster, workload('Job', stage.uniqueName(), { pod, spec: { parallelism: 0 } }));
  const createPod = (pod = {}) => create(cluster, workload('Pod', stage.uniqueName(), { pod }));

  describe('calls', () => {
    beforeAll(() => stage.reset(MIXED));

    test("by default, a Pod that is no Job's causes none", async () => {
      await stage.webhook();
      expect(await callsDuring(async () => relabel(await createPod()))).toBe(0);
    });

    test('an update of a Job causes one only if the Job has our marker', async () => {
      await stage.webhook();
      const [unmarked, marked] = [await idleJob({ nodeSelector: { [OS]: 'linux' } }), await idleJob()];
      expect(await callsDuring(() => relabel(unmarked))).toBe(0);
      expect(await callsDuring(() => relabel(marked))).toBe(1);
    });

    test('an ordinary Job causes one, and its pod none', async () => {
      await stage.webhook(EVERY_KIND);
      expect(await callsDuring(() => stage.place('Job'))).toBe(1);
    });

    test('a Pod causes one only if it has chosen neither an OS nor a node', async () => {
      await stage.webhook(EVERY_KIND);
      const chosen = [
        { nodeSelector: { [OS]: 'windows' } },
        { nodeSelector: { [BETA_OS]: 'linux' } },
        { affinity: requiredAffinity([oneOf(OS, 'linux')]) },
        { nodeName: LINUX },
      ];
      expect(await callsDuring(() => Promise.all(chosen.map(async (pod) => relabel(await createPod(pod)))))).toBe(0);
      expect(await callsDuring(() => createPod())).toBe(1);
    });

    test("an update of a Deployment's pod causes none", async () => {
      await stage.webhook(EVERY_KIND);
      const { manifest } = await stage.place('Deployment');
      const [pod] = await podsOf(cluster, manifest.metadata.name);
      expect(await callsDuring(() => relabel(pod))).toBe(0);
    });
  });
}
