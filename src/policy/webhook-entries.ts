// Which writes the API server sends us, derived from the rules, and what it does when we cannot answer.

import { at, type JsonObject } from '../kube/json.ts';
import { ADDED, LABELS, MUTATED_BY, NAMESPACE_NAME_LABEL } from '../kube/metadata.ts';
import type { AdmissionRequest } from '../kube/review.ts';
import { meets, type Requirement } from '../kube/selectors.ts';
import type { Match, Phase, Rule } from './rule.ts';

export const TIMEOUT_SECONDS = 3;
/** The release from which the API server has `matchConditions` by default. */
export const MATCH_CONDITIONS_SINCE = 28;

/** One entry of a webhook configuration. */
export interface WebhookEntry extends Match {
  phase: Phase;
  failurePolicy: 'Fail' | 'Ignore';
  rules: Rule[];
  /** All of its rules are off, and it only gives updates back what they once added. */
  restoresOnly?: boolean;
}

/** Splits namespaced writes in two, so that nothing that a cluster needs in order to start can be refused. */
export function sparingKubeSystem(match: Match): Match[] {
  const system = { key: NAMESPACE_NAME_LABEL, values: ['kube-system'] };
  return [
    { ...match, namespaceSelector: { ...system, operator: 'NotIn' } },
    {
      ...match,
      name: `system-${match.name}`,
      namespaceSelector: { ...system, operator: 'In' },
      failurePolicy: 'Ignore',
    },
  ];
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

/** What is left of an entry while all of its rules are off. */
export function whenOff(entry: WebhookEntry): WebhookEntry | undefined {
  if (entry.phase !== 'mutate' || entry.createOnly) return undefined;
  return { ...entry, restoresOnly: true, needsConditions: entry.needsConditionsWhenOff };
}

/** Whether a match's scope and selectors let a request through. */
export function selects(
  { scope, namespaceSelector, objectSelector }: Match,
  { namespace, object }: AdmissionRequest,
): boolean {
  if (scope && (scope === 'Namespaced') !== Boolean(namespace)) return false;
  if (namespaceSelector && !meets(namespaceSelector, namespace)) return false;
  return !objectSelector || meets(objectSelector, at(object, [...LABELS, objectSelector.key]));
}

/** A CEL expression that is true if `object` or `oldObject` has one of these annotations. */
export function hasAnnotation(variable: string, ...keys: string[]): string {
  const annotations = `${variable}.metadata.annotations`;
  return `has(${annotations}) && (${keys.map((key) => `'${key}' in ${annotations}`).join(' || ')})`;
}

export function hasMarkers(variable: 'object' | 'oldObject'): string {
  return hasAnnotation(variable, MUTATED_BY, ADDED);
}

/** A new object with our markers always gets a second look. */
function conditionOf({ phase, onCreate, onUpdate, restoresOnly }: WebhookEntry): string | undefined {
  if (phase !== 'mutate') return undefined;
  const creates = onCreate ? `${hasMarkers('object')} || ${onCreate}` : 'true';
  const updates = [(restoresOnly || !onUpdate) && hasMarkers('oldObject'), onUpdate].filter(Boolean);
  return `oldObject == null ? (${creates}) : (${updates.join(' && ')})`;
}

function operationsOf({ subresource, restoresOnly, createOnly }: WebhookEntry): string[] {
  if (subresource || restoresOnly) return ['UPDATE'];
  return createOnly ? ['CREATE'] : ['CREATE', 'UPDATE'];
}

function resourceRules(entry: WebhookEntry): JsonObject[] {
  const { targets, subresource, scope = '*' } = entry;
  const rules = targets.map(({ group, version, plural, namespaced }) => ({
    apiGroups: [group],
    apiVersions: [version],
    resources: [subresource ? `${plural}/${subresource}` : plural],
    operations: operationsOf(entry),
    scope: namespaced === undefined ? scope : namespaced ? 'Namespaced' : 'Cluster',
  }));
  return [...new Map(rules.map((rule) => [JSON.stringify(rule), rule])).values()];
}

function selectorOf(...requirements: (Requirement | undefined)[]): JsonObject {
  const given = requirements.filter((each) => each !== undefined);
  return {
    matchExpressions: given.map(({ values, ...rest }) => (values.length ? { ...rest, values: [...values] } : rest)),
  };
}

/** An entry as the API server takes it, but for `clientConfig`. The webhook's own namespace is always left out. */
export function webhookManifest(entry: WebhookEntry, ownNamespace: string, withConditions = false): JsonObject {
  const notOurs = { key: NAMESPACE_NAME_LABEL, operator: 'NotIn', values: [ownNamespace] };
  const expression = withConditions && conditionOf(entry);
  return {
    name: entry.name,
    admissionReviewVersions: ['v1'],
    rules: resourceRules(entry),
    namespaceSelector: selectorOf(notOurs, entry.namespaceSelector),
    ...(entry.objectSelector && { objectSelector: selectorOf(entry.objectSelector) }),
    ...(expression && { matchConditions: [{ name: 'has-work', expression }] }),
    failurePolicy: entry.failurePolicy,
    matchPolicy: 'Equivalent',
    sideEffects: 'None',
    timeoutSeconds: TIMEOUT_SECONDS,
    ...(entry.phase === 'mutate' && { reinvocationPolicy: 'IfNeeded' }),
  };
}

export function webhookManifests(
  entries: readonly WebhookEntry[],
  phase: Phase,
  ownNamespace: string,
  withConditions = false,
): JsonObject[] {
  return entries
    .filter((entry) => entry.phase === phase && (withConditions || !entry.needsConditions))
    .map((entry) => webhookManifest(entry, ownNamespace, withConditions));
}
