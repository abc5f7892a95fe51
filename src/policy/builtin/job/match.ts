import type { JsonObject } from '../../../kube/json.ts';
import { JOB } from '../../../kube/kinds.ts';
import type { Match } from '../../rule.ts';
import { sparingKubeSystem } from '../../webhook-entries.ts';

// RKE installs the pod network, which we need in order to answer, by a Job in kube-system.
export const JOBS: Match[] = sparingKubeSystem({ name: 'jobs', targets: [JOB] });
export const JOB_STATUSES: Match[] = sparingKubeSystem({ name: 'job-statuses', targets: [JOB], subresource: 'status' });

/** A Job for `doctor` to send as a dry run. */
export function probeJob(spec: JsonObject = {}): JsonObject {
  const pod = { restartPolicy: 'Never', containers: [{ name: 'probe', image: 'never-pulled' }] };
  const metadata = { generateName: 'usher-doctor-', annotations: { 'kube-usher.io/os': 'linux' } };
  return { apiVersion: 'batch/v1', kind: 'Job', metadata, spec: { ...spec, template: { spec: pod } } };
}
