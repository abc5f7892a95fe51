// Suspended Jobs and gated Pods, whose nodes a queue chooses after we have seen them.

import { beforeAll, describe, expect, test } from 'vitest';
import { get } from '../harness/cluster-suite.ts';
import { OS, objectPath } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { enqueue, type Flavor } from './kueue.ts';
import { LINUX, MIXED, WINDOWS } from './mixed-cluster.ts';
import { calling, startNeighbour } from './neighbour.ts';
import { outcomesOf, podsOf } from './outcomes.ts';
import { EVERY_KIND, type Stage } from './stage.ts';
import { MUTATED_BY, merged, requiredOs, WORKLOAD_LABEL, type Workload, workload } from './workloads.ts';

const SUSPENDED = { spec: { suspend: true } };
const BY_OS: Flavor = { nodeLabels: { [OS]: 'windows' } };
const BY_POOL: Flavor = { nodeLabels: { pool: 'win' }, tolerations: [{ key: 'reserved', operator: 'Exists' }] };
const ANYWHERE: Flavor = {};

const CHANGES = {
  suspend: (_, job) => Object.assign(job.spec, SUSPENDED.spec),
  /** What version 0.1.0 did to a suspended Job. */
  'as-0.1.0'(pod, { metadata }) {
    pod.nodeSelector = { [OS]: 'linux' };
    metadata.annotations = {
      ...metadata.annotations,
      [MUTATED_BY]: 'job-os-label',
      'kube-usher.io/added': '/spec/template/spec/nodeSelector/kubernetes.io~1os',
    };
  },
};

export function queueSuite(stage: Stage) {
  const { cluster } = stage;
  const outcomeOf = async (manifest: Workload) => (await outcomesOf(cluster, [manifest]))[0];

  /** Admits the Job to each flavor in turn, with an eviction in between. Returns where its pod ran each time. */
  async function runOn(job: Workload, flavors: Flavor[]) {
    const queued = await enqueue(cluster, job);
    const found = [];
    for (const flavor of flavors) {
      if (found.length) await queued.evict();
      await queued.admit(flavor);
      const { nodes, why } = await outcomeOf(job);
      found.push(nodes[0] ?? why);
    }
    return found;
  }

  /** Kueue narrows a gated Pod's nodes as it removes the gate. Nothing can be taken out of the Pod by then. */
  async function ungate(manifest: Workload) {
    const pod = await until('the pod', async () => (await podsOf(cluster, manifest.metadata.name))[0]);
    const body = { spec: { schedulingGates: null, nodeSelector: { 'kubernetes.io/hostname': WINDOWS } } };
    expect((await cluster.call('PATCH', objectPath(pod), { body })).status).toBe(200);
    return (await outcomeOf(manifest)).nodes;
  }

  describe('in a queue', () => {
    beforeAll(async () => {
      await stage.reset(MIXED);
      return startNeighbour(cluster, CHANGES);
    });

    describe('a suspended Job that version 0.1.0 labelled', () => {
      const CLIENTS = { apply: ['apply'], 'server-side apply': ['apply', '--server-side'] };
      const old = (name: string) =>
        workload('Job', `old-${name.replace(' ', '-')}x`, {
          ...SUSPENDED,
          metadata: calling('after', 'Job', 'as-0.1.0'),
        });

      beforeAll(async () => {
        for (const [name, args] of Object.entries({ ...CLIENTS, queued: ['create'] }))
          await cluster.kubectl([...args, '-f', '-'], old(name));
        await stage.webhook();
      });

      test.each(Object.entries(CLIENTS))('takes another %s, and resumes on Linux', async (name, args) => {
        const before = await get(cluster, old(name));
        expect(requiredOs(before.spec.template.spec)).toEqual(['linux']);
        expect(await cluster.kubectl([...args, '-f', '-'], old(name))).toMatchObject({ code: 0, stderr: '' });
        expect((await get(cluster, old(name))).spec).toEqual(before.spec);
        const resumed = merged(old(name), { spec: { suspend: false } });
        expect(await cluster.kubectl([...args, '-f', '-'], resumed)).toMatchObject({ code: 0, stderr: '' });
        expect((await outcomeOf(resumed)).nodes).toEqual([LINUX]);
      });

      test("runs in a Windows pool at each admission, though the queue's copy holds the label", async () => {
        expect(await runOn(old('queued'), [BY_POOL, BY_POOL, ANYWHERE])).toEqual([WINDOWS, WINDOWS, LINUX]);
      });
    });

    test('a Job runs on each flavor that it is given, and its spec holds only what the queue wrote', async () => {
      await stage.webhook();
      const { manifest, answer } = await stage.send('Job', SUSPENDED);
      expect(requiredOs(answer.body.spec.template.spec)).toEqual([]);
      expect(await runOn(manifest, [BY_OS, ANYWHERE, BY_POOL, BY_POOL])).toEqual([WINDOWS, LINUX, WINDOWS, WINDOWS]);
      const { nodeSelector, affinity } = (await get(cluster, manifest)).spec.template.spec;
      expect({ nodeSelector, affinity }).toEqual({ nodeSelector: BY_POOL.nodeLabels });
    });

    test.each(['before', 'after'] as const)("so does a Job that the queue's webhook suspends %s ours", async (turn) => {
      await stage.webhook();
      const { manifest } = await stage.send('Job', { metadata: calling(turn, 'Job', 'suspend') });
      expect(await runOn(manifest, [BY_OS, ANYWHERE])).toEqual([WINDOWS, LINUX]);
    });

    test('a Job with a manual selector, whose pods lack the job-name label, resumes on Linux', async () => {
      await stage.webhook();
      const name = stage.uniqueName();
      const spec = { suspend: true, manualSelector: true, selector: { matchLabels: { [WORKLOAD_LABEL]: name } } };
      expect(await runOn((await stage.send('Job', { spec }, name)).manifest, [ANYWHERE])).toEqual([LINUX]);
    });

    test("a Job's pod runs on the node that topology-aware scheduling assigns", async () => {
      await stage.webhook();
      const { manifest } = await stage.send('Job', SUSPENDED);
      await (await enqueue(cluster, manifest)).admit({ schedulingGates: [{ name: 'kueue.x-k8s.io/topology' }] });
      expect(await ungate(manifest)).toEqual([WINDOWS]);
    });

    test('a queued Pod runs on the node that its flavor names', async () => {
      await stage.webhook(EVERY_KIND);
      const { manifest } = await stage.send('Pod', {
        pod: { schedulingGates: [{ name: 'kueue.x-k8s.io/admission' }] },
      });
      expect(await ungate(manifest)).toEqual([WINDOWS]);
    });
  });
}
