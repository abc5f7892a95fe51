// Which writes the API server sends us, derived from the rules, and what it does when we cannot answer.

import { at, type JsonObject } from '../kube/json.ts';
import { apiVersionOf } from '../kube/kinds.ts';
import { LABELS, NAMESPACE_NAME_LABEL } from '../kube/metadata.ts';
import type { AdmissionRequest } from '../kube/review.ts';
import { meets, type Requirement } from '../kube/selectors.ts';
import type { Match, Phase, Rule, Target } from './rule.ts';

export const TIMEOUT_SECONDS = 3;

/** One entry of a webhook configuration. */
export interface WebhookEntry extends Match {
  phase: Phase;
  failurePolicy: 'Fail' | 'Ignore';
  rules: Rule[];
}

export function webhookEntriesOf(rules: readonly Rule[], failClosed: boolean): WebhookEntry[] {
  const entries = new Map<string, WebhookEntry>();
  for (const rule of rules) {
    for (const { failurePolicy = failClosed ? 'Fail' : 'Ignore', ...match } of rule.match) {
      // The name prefixes our audit annotations, and the API server drops a second value for one key.
      const name = `${match.name}.${rule.phase}.kube-usher.io`;
      const entry = entries.get(name) ?? { ...match, name, phase: rule.phase, failurePolicy, rules: [] };
      const targets = [...new Set([...entry.targets, ...match.targets])];
      entries.set(name, { ...entry, targets, rules: [...entry.rules, rule] });
    }
  }
  return [...entries.values()];
}

/** Whether a match's selectors let a request through. */
export function selects(
  { namespaceSelector, objectSelector }: Match,
  { namespace, object }: AdmissionRequest,
): boolean {
  if (namespaceSelector && !meets(namespaceSelector, namespace)) return false;
  return !objectSelector || meets(objectSelector, at(object, [...LABELS, objectSelector.key]));
}

function resourceRules({ targets, subresource }: WebhookEntry): JsonObject[] {
  const groups = new Map<string, Target[]>();
  for (const target of targets) {
    const key = `${apiVersionOf(target)} ${target.namespaced}`;
    groups.set(key, [...(groups.get(key) ?? []), target]);
  }
  return [...groups.values()].map((alike) => {
    const { group, version, namespaced } = alike[0] as Target;
    return {
      apiGroups: [group],
      apiVersions: [version],
      resources: [...new Set(alike.map(({ plural }) => (subresource ? `${plural}/${subresource}` : plural)))],
      operations: subresource ? ['UPDATE'] : ['CREATE', 'UPDATE'],
      scope: namespaced === undefined ? '*' : namespaced ? 'Namespaced' : 'Cluster',
    };
  });
}

function selectorOf(...requirements: (Requirement | undefined)[]): JsonObject {
  const given = requirements.filter((each) => each !== undefined);
  return {
    matchExpressions: given.map(({ values, ...rest }) => (values.length ? { ...rest, values: [...values] } : rest)),
  };
}

/** An entry as the API server takes it, but for `clientConfig`. The webhook's own namespace is always left out. */
export function webhookManifest(entry: WebhookEntry, ownNamespace: string): JsonObject {
  const notOurs = { key: NAMESPACE_NAME_LABEL, operator: 'NotIn', values: [ownNamespace] };
  return {
    name: entry.name,
    admissionReviewVersions: ['v1'],
    rules: resourceRules(entry),
    namespaceSelector: selectorOf(notOurs, entry.namespaceSelector),
    ...(entry.objectSelector && { objectSelector: selectorOf(entry.objectSelector) }),
    failurePolicy: entry.failurePolicy,
    matchPolicy: 'Equivalent',
    sideEffects: 'None',
    timeoutSeconds: TIMEOUT_SECONDS,
    ...(entry.phase === 'mutate' && { reinvocationPolicy: 'IfNeeded' }),
  };
}

export function webhookManifests(entries: readonly WebhookEntry[], phase: Phase, ownNamespace: string): JsonObject[] {
  return entries.filter((entry) => entry.phase === phase).map((entry) => webhookManifest(entry, ownNamespace));
}
