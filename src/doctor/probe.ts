// A webhook that fails open does nothing, in silence, when it cannot be reached. Only a changed object proves the path.

import { hasStatus, resourcePath } from '../cluster/api.ts';
import { at } from '../kube/json.ts';
import { kindOf } from '../kube/kinds.ts';
import { annotationOf, LABELS, MUTATED_BY } from '../kube/metadata.ts';
import type { OverrideSubject } from '../policy/overrides.ts';
import { type Diagnosis, fail, ok, warn } from './diagnosis.ts';
import type { Installed } from './installed.ts';

const ELSEWHERE = 'choose another with --probe-namespace';

/** Who is asking is not known here, so overrides for users and groups do not count. */
async function overrideSubject({ api, policies }: Installed, namespace: string): Promise<OverrideSubject> {
  const object = policies.needsNamespaceLabels ? await api.find(`/api/v1/namespaces/${namespace}`) : undefined;
  return {
    request: { namespace, userInfo: {} },
    namespaceLabels: at(object, LABELS),
    now: api.serverTime() ?? Date.now(),
  };
}

export async function checkPath(installed: Installed, namespace: string): Promise<Diagnosis> {
  const { api, policies, url } = installed;
  if (namespace === installed.namespace || policies.exemption(namespace, undefined)) {
    return fail(`not proven, since no rule applies in the namespace ${namespace}`, ELSEWHERE);
  }
  // The last such rule is the one that depends least on the cluster.
  const rules = policies.rules.filter((rule) => rule.phase === 'mutate').filter(({ probe }) => probe);
  const subject = await overrideSubject(installed, namespace);
  const body = rules.findLast((rule) => policies.modeFor(rule, subject).mode === 'enforce')?.probe;
  const target = body && policies.targetOf({ kind: kindOf(body) });
  if (!target) {
    const text = `not proven, since no rule changes a ${rules.at(-1)?.probe?.kind} in the namespace ${namespace}`;
    return warn(text, `set ${rules.at(-1)?.id} to enforce, or ${ELSEWHERE}`);
  }

  const remedy =
    `check that the API server can reach ${url ?? "the pods' webhook port"} (firewall, NetworkPolicy, client ` +
    `certificate), and that neither you nor the namespace ${namespace} is left out; if it is, ${ELSEWHERE}`;
  const unchanged = fail(`a dry-run ${target.kind} was not changed`, remedy);
  try {
    const answer = await api.call('POST', resourcePath(target, { namespace }), { query: { dryRun: 'All' }, body });
    return annotationOf(answer, MUTATED_BY)
      ? ok(`a dry-run ${target.kind} in ${namespace} came back changed`)
      : unchanged;
  } catch (error) {
    // A probe may be an object that is invalid without our change.
    return hasStatus(error, 422) ? unchanged : refusal(error, remedy);
  }
}

function refusal(error: unknown, remedy: string): Diagnosis {
  if (hasStatus(error, 500)) return fail(error.message, remedy);
  if (hasStatus(error, 400, 403, 404)) return fail(`not proven: ${error.message}`, ELSEWHERE);
  throw error;
}
