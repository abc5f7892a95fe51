// Objects that are exported with our markers and created again, as by a restore or a copy to another cluster.

import { beforeAll, describe, expect, test } from 'vitest';
import { create, get } from '../harness/cluster-suite.ts';
import { job, objectPath } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { LINUX, MIXED, WINDOWS } from './mixed-cluster.ts';
import { outcomesOf } from './outcomes.ts';
import { EVERY_KIND, type Stage } from './stage.ts';
import { MUTATED_BY, merged, requiredOs, saying, WORKLOAD_LABEL, workload } from './workloads.ts';

/** What a backup tool keeps of a stored object, under a new name. */
function exported({ apiVersion, kind, metadata, spec }, name: string) {
  const labels = { [WORKLOAD_LABEL]: name };
  const { annotations, ownerReferences } = metadata;
  const head = { apiVersion, kind, metadata: { name, labels, annotations, ownerReferences } };
  if (kind === 'Pod') return { ...head, spec };
  const template = { ...spec.template, metadata: { ...spec.template.metadata, labels } };
  return { ...head, spec: { ...spec, template, selector: kind === 'Job' ? undefined : { matchLabels: labels } } };
}

export function exportsSuite(stage: Stage) {
  const { cluster } = stage;

  describe('an export that is created again', () => {
    beforeAll(async () => {
      await stage.reset(MIXED);
      await stage.webhook(EVERY_KIND);
    });

    test.each(['Job', 'server-side applied Job', 'Pod', 'DaemonSet'] as const)(
      'a %s keeps its OS, unless the copy now says or needs another',
      async (way) => {
        const { answer } = await stage.send(way, { pod: { nodeSelector: {} } });
        const inPod = (fields: object) => ({ spec: way === 'Pod' ? fields : { template: { spec: fields } } });
        const edits = [
          {},
          { metadata: saying('windows') },
          { metadata: saying('none') },
          inPod({ nodeSelector: { pool: 'win' } }),
        ];
        const copies = edits.map((edit) => merged(exported(answer.body, stage.uniqueName()), edit));
        for (const copy of copies) await create(cluster, copy);
        const [same, windows, optedOut, pooled] = await outcomesOf(cluster, copies);
        expect([same, windows, pooled].map(({ nodes }) => nodes)).toEqual([[LINUX], [WINDOWS], [WINDOWS]]);
        expect([same, windows, optedOut].map(({ pod }) => requiredOs(pod))).toEqual([['linux'], ['windows'], []]);
      },
    );

    /** Returns the export of a Job whose owner has been deleted. */
    async function orphanedExport() {
      const owner = await create(cluster, workload('CronJob', stage.uniqueName()));
      const annotations = { 'kube-usher.io/owner': `CronJob/${owner.metadata.name}` };
      const stored = await create(cluster, workload('Job', stage.uniqueName(), { metadata: { annotations } }));
      expect(stored.metadata.ownerReferences).toMatchObject([{ uid: owner.metadata.uid }]);
      await cluster.call('DELETE', objectPath(owner));
      return { owner: workload('CronJob', owner.metadata.name), copy: exported(stored, stage.uniqueName()) };
    }

    /** Resolves once the garbage collector has deleted a younger Job whose owner is gone. */
    async function garbageCollected(ownerReferences: object[]) {
      const canary = await create(cluster, job(stage.uniqueName(), { metadata: { ownerReferences } }));
      await until('the garbage collector', async () => !(await get(cluster, canary)));
    }

    test('a Job whose owner was created again too stays, owned by the live one', async () => {
      const { owner, copy } = await orphanedExport();
      const live = await create(cluster, owner);
      await create(cluster, copy);
      await garbageCollected(copy.metadata.ownerReferences);
      expect((await get(cluster, copy))?.metadata.ownerReferences).toMatchObject([{ uid: live.metadata.uid }]);
    });

    test('a Job whose owner is gone stays, without the reference', async () => {
      const { copy } = await orphanedExport();
      await create(cluster, copy);
      await garbageCollected(copy.metadata.ownerReferences);
      const { metadata } = await get(cluster, copy);
      expect(metadata.ownerReferences).toBeUndefined();
      expect(metadata.annotations[MUTATED_BY]).toBe('job-os-label');
    });
  });
}
