import type { JsonObject } from '../../../kube/json.ts';
import { JOB } from '../../../kube/kinds.ts';
import { NAMESPACE_NAME_LABEL } from '../../../kube/metadata.ts';
import type { Match } from '../../rule.ts';

function jobMatches(name: string, subresource?: 'status'): Match[] {
  const system = { key: NAMESPACE_NAME_LABEL, values: ['kube-system'] };
  const jobs = { targets: [JOB], subresource };
  return [
    { ...jobs, name, namespaceSelector: { ...system, operator: 'NotIn' } },
    // RKE installs the pod network, which we need in order to answer, by a Job in kube-system.
    { ...jobs, name: `system-${name}`, namespaceSelector: { ...system, operator: 'In' }, failurePolicy: 'Ignore' },
  ];
}

export const JOBS: Match[] = jobMatches('jobs');
export const JOB_STATUSES: Match[] = jobMatches('job-statuses', 'status');

/** A Job for `doctor` to send as a dry run. */
export function probeJob(spec: JsonObject = {}): JsonObject {
  const pod = { restartPolicy: 'Never', containers: [{ name: 'probe', image: 'never-pulled' }] };
  const metadata = { generateName: 'usher-doctor-', annotations: { 'kube-usher.io/os': 'linux' } };
  return { apiVersion: 'batch/v1', kind: 'Job', metadata, spec: { ...spec, template: { spec: pod } } };
}
