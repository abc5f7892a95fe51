// A webhook that fails open does nothing, in silence, when it cannot be reached. Only a changed Job proves the path.

import { MUTATED_BY } from '../admission/markers.ts';
import { hasStatus } from '../cluster/api.ts';
import type { JsonObject } from '../kube/json.ts';
import { annotationOf } from '../kube/metadata.ts';
import { type Diagnosis, fail, ok, warn } from './diagnosis.ts';
import type { Installed } from './installed.ts';

const ELSEWHERE = 'choose another with --probe-namespace';

/** The API server finds a Job with a manual selector invalid unless we fill in its template's labels. */
function probeJob(manualSelector: boolean): JsonObject {
  const pod = { restartPolicy: 'Never', containers: [{ name: 'probe', image: 'never-pulled' }] };
  const selector = manualSelector
    ? { manualSelector, selector: { matchLabels: { 'kube-usher.io/probe': 'true' } } }
    : {};
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { generateName: 'usher-doctor-', annotations: { 'kube-usher.io/os': 'linux' } },
    spec: { ...selector, template: { spec: pod } },
  };
}

export async function checkPath(installed: Installed, namespace: string): Promise<Diagnosis> {
  const { api, settings, url } = installed;
  if (namespace === installed.namespace || settings.exemption(namespace, undefined)) {
    return fail(`not proven, since no rule applies in the namespace ${namespace}`, ELSEWHERE);
  }
  const rule = ['job-selector-labels', 'job-os-label'].find((id) => settings.values.rules[id] === 'enforce');
  if (!rule) return warn('not proven, since no rule changes a Job', 'set job-selector-labels to enforce');

  const remedy =
    `check that the API server can reach ${url ?? "the pods' webhook port"} (firewall, NetworkPolicy, client ` +
    `certificate), and that neither you nor the namespace ${namespace} is left out; if it is, ${ELSEWHERE}`;
  const unchanged = fail('a dry-run Job was not changed', remedy);
  try {
    const path = `/apis/batch/v1/namespaces/${namespace}/jobs`;
    const job = await api.call('POST', path, { query: { dryRun: 'All' }, body: probeJob(rule !== 'job-os-label') });
    return annotationOf(job, MUTATED_BY) ? ok(`a dry-run Job in ${namespace} came back changed`) : unchanged;
  } catch (error) {
    if (hasStatus(error, 422)) return unchanged;
    if (hasStatus(error, 500)) return fail(error.message, remedy);
    if (hasStatus(error, 400, 403, 404)) return fail(`not proven: ${error.message}`, ELSEWHERE);
    throw error;
  }
}
