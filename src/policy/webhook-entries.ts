// Which writes the API server sends us, derived from the list of rules, and what happens when we cannot answer.

import type { AdmissionRequest } from '../admission/review.ts';
import { at, isAbsent, type JsonObject } from '../kube/json.ts';
import { FAMILIES, type Family, familyOf, RESOURCES } from '../kube/kinds.ts';
import { LABELS } from '../kube/metadata.ts';
import { RULES } from './builtin/index.ts';
import { UID_LABEL } from './builtin/kubeadm/plan.ts';
import type { Phase, Rule } from './rule.ts';
import type { Settings } from './settings.ts';

export const PHASES: readonly Phase[] = ['mutate', 'validate'];
export const TIMEOUT_SECONDS = 3;

const NAMESPACE_NAME = 'kubernetes.io/metadata.name';
const SYSTEM_NAMESPACE = 'kube-system';

/** One entry of a webhook configuration. */
export interface Hook {
  name: string;
  phase: Phase;
  family: Family;
  part: 'main' | 'status';
  rules: Rule[];
  /** `admit` turns into a refusal when failing closed; `always-admit` never does. */
  onFailure: 'admit' | 'always-admit' | 'refuse';
  /** Takes only writes inside, or only those outside, `kube-system`. */
  inSystemNamespace?: boolean;
  /** Takes only groups with, or only those without, the operator's uid label. */
  fromOperator?: boolean;
}

type Split = Pick<Hook, 'onFailure' | 'inSystemNamespace' | 'fromOperator'> & { prefix: string };

function splitsOf(family: Family, part: Hook['part']): Split[] {
  if (family === 'Job') {
    // RKE installs the pod network, which we need in order to answer, by a Job in kube-system.
    return [
      { prefix: '', inSystemNamespace: false, onFailure: 'admit' },
      { prefix: 'system-', inSystemNamespace: true, onFailure: 'always-admit' },
    ];
  }
  if (family === 'TaskGroup' && part === 'main') {
    // The operator writes groups while it drains nodes, ours among them. An unfilled group means every task and node.
    // The operator's entry comes first, or a group that we give the label would be sent to us twice.
    return [
      { prefix: 'operator-', fromOperator: true, onFailure: 'admit' },
      { prefix: '', fromOperator: false, onFailure: 'refuse' },
    ];
  }
  return [{ prefix: '', onFailure: 'admit' }];
}

function hooksOf(phase: Phase, family: Family, part: Hook['part']): Hook[] {
  const rules = RULES.filter((rule) => rule.phase === phase && rule.families.includes(family)).filter((rule) =>
    rule.phase === 'validate' ? rule.parts.includes(part) : part === 'main',
  );
  if (!rules.length) return [];
  // The name prefixes our audit annotations, and the API server drops a second value for one key.
  const name = `${family.toLowerCase()}${part === 'main' ? 's' : '-statuses'}.${phase}.kube-usher.io`;
  return splitsOf(family, part).map(({ prefix, ...split }) => ({
    name: prefix + name,
    phase,
    family,
    part,
    rules,
    ...split,
  }));
}

export const HOOKS: readonly Hook[] = PHASES.flatMap((phase) =>
  FAMILIES.flatMap((family) => [...hooksOf(phase, family, 'main'), ...hooksOf(phase, family, 'status')]),
);

function refuses({ onFailure }: Hook, failClosed: boolean): boolean {
  return onFailure === 'refuse' || (failClosed && onFailure === 'admit');
}

/** The same answer that the API server would give if we were down. */
export function refusesOnFailure(phase: Phase, request: AdmissionRequest, failClosed: boolean): boolean {
  const inSystemNamespace = request.namespace === SYSTEM_NAMESPACE;
  const fromOperator = !isAbsent(at(request.object, [...LABELS, UID_LABEL]));
  const hook = HOOKS.find(
    (each) =>
      each.phase === phase &&
      each.family === familyOf(request.kind) &&
      each.part === (request.subResource || 'main') &&
      (each.inSystemNamespace ?? inSystemNamespace) === inSystemNamespace &&
      (each.fromOperator ?? fromOperator) === fromOperator,
  );
  return hook !== undefined && refuses(hook, failClosed);
}

export interface Installation {
  /** The webhook's own namespace, which is always left out. */
  namespace: string;
  failClosed: boolean;
  settings: Settings;
}

/** A hook as the API server takes it, but for `clientConfig`. */
export function webhookEntry(hook: Hook, { namespace, failClosed }: Omit<Installation, 'settings'>): JsonObject {
  const resources = RESOURCES[hook.family];
  const { group = '', version = '', namespaced = false } = resources[0] ?? {};
  const namespaces = [{ key: NAMESPACE_NAME, operator: 'NotIn', values: [namespace] }];
  if (hook.inSystemNamespace !== undefined) {
    namespaces.push({
      key: NAMESPACE_NAME,
      operator: hook.inSystemNamespace ? 'In' : 'NotIn',
      values: [SYSTEM_NAMESPACE],
    });
  }
  return {
    name: hook.name,
    admissionReviewVersions: ['v1'],
    rules: [
      {
        apiGroups: [group],
        apiVersions: [version],
        resources: resources.map(({ plural }) => (hook.part === 'status' ? `${plural}/status` : plural)),
        operations: hook.part === 'status' ? ['UPDATE'] : ['CREATE', 'UPDATE'],
        scope: namespaced ? 'Namespaced' : 'Cluster',
      },
    ],
    namespaceSelector: { matchExpressions: namespaces },
    ...(hook.fromOperator !== undefined && {
      objectSelector: {
        matchExpressions: [{ key: UID_LABEL, operator: hook.fromOperator ? 'Exists' : 'DoesNotExist' }],
      },
    }),
    failurePolicy: refuses(hook, failClosed) ? 'Fail' : 'Ignore',
    matchPolicy: 'Equivalent',
    sideEffects: 'None',
    timeoutSeconds: TIMEOUT_SECONDS,
    ...(hook.phase === 'mutate' && { reinvocationPolicy: 'IfNeeded' }),
  };
}

/** Mutating hooks stay when their rules are off, since updates must still get back what was once added. */
export function webhookEntries(phase: Phase, installation: Installation): JsonObject[] {
  return HOOKS.filter((hook) => hook.phase === phase)
    .filter(({ rules }) => phase === 'mutate' || rules.some((rule) => installation.settings.modeOf(rule) !== 'off'))
    .map((hook) => webhookEntry(hook, installation));
}
