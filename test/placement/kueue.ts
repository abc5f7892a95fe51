// The writes that Kueue makes to a Job. They follow pkg/controller/jobs/job/job_controller.go and pkg/podset/podset.go
// of kubernetes-sigs/kueue.

import { expect } from 'vitest';
import { get } from '../harness/cluster-suite.ts';
import type { ControlPlane } from '../harness/control-plane.ts';
import { objectPath } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { podsOf } from './outcomes.ts';
import type { Workload } from './workloads.ts';

const STOPPING = 'kueue.x-k8s.io/stopping';

export interface Flavor {
  nodeLabels?: Record<string, string>;
  tolerations?: object[];
  schedulingGates?: object[];
}

/** Takes a suspended Job into a queue, which copies its pod template into a Workload. */
export async function enqueue(cluster: ControlPlane, job: Workload) {
  const podSpec = async () => (await get(cluster, job)).spec.template.spec;
  const copy = await podSpec();

  async function patch(body: object, subresource = '') {
    const { status, text } = await cluster.call('PATCH', `${objectPath(job)}${subresource}?fieldManager=kueue`, {
      body,
    });
    expect(status, text).toBe(200);
  }

  return {
    /** The flavor's labels are merged into the selector, where another value for one of its keys is an error. */
    async admit({ nodeLabels = {}, tolerations = [], schedulingGates }: Flavor) {
      const now = await podSpec();
      for (const selector of [copy.nodeSelector, now.nodeSelector])
        expect({ ...nodeLabels, ...selector }).toMatchObject(nodeLabels);
      const spec = {
        nodeSelector: nodeLabels,
        tolerations: [...(now.tolerations ?? []), ...tolerations],
        schedulingGates,
      };
      await patch({ spec: { suspend: false, template: { spec } } });
    },

    /** Suspends the Job, clears its start time so that its template may change, and puts the copy back. */
    async evict() {
      await patch({ metadata: { annotations: { [STOPPING]: 'true' } }, spec: { suspend: true } });
      await until('the Job controller to stop the pods', async () => {
        const { conditions } = (await get(cluster, job)).status;
        const isSuspended = conditions.some(({ type, status }) => type === 'Suspended' && status === 'True');
        return isSuspended && !(await podsOf(cluster, job.metadata.name)).length;
      });
      await patch({ status: { startTime: null } }, '/status');
      const dropped = Object.fromEntries(Object.keys((await podSpec()).nodeSelector ?? {}).map((key) => [key, null]));
      const { nodeSelector, tolerations = null, schedulingGates = null } = copy;
      const spec = { nodeSelector: { ...dropped, ...nodeSelector }, tolerations, schedulingGates };
      await patch({ metadata: { annotations: { [STOPPING]: null } }, spec: { template: { spec } } });
    },
  };
}
