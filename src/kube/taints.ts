import { type Json, listAt, textAt } from './json.ts';

export interface Taint {
  key: string;
  value: string;
  effect: string;
}

export interface Toleration extends Taint {
  operator: string;
}

/** Kubernetes sets these, and lifts them again. `node.kubernetes.io/os`, which GKE sets, is not among them. */
const PASSING_TAINT =
  /^node\.kubernetes\.io\/(not-ready|unreachable|unschedulable|out-of-service|network-unavailable|\w+-pressure)$/;

function readTaint(entry: Json): Taint {
  return {
    key: textAt(entry, ['key']) ?? '',
    value: textAt(entry, ['value']) ?? '',
    effect: textAt(entry, ['effect']) ?? '',
  };
}

/** The taints that keep pods off a node for good. */
export function lastingTaints(node: Json): Taint[] {
  return listAt(node, ['spec', 'taints'])
    .map(readTaint)
    .filter(({ key, effect }) => effect !== 'PreferNoSchedule' && !PASSING_TAINT.test(key));
}

export function tolerationsOf(holder: Json | undefined): Toleration[] {
  return listAt(holder, ['tolerations']).map((entry) => ({
    ...readTaint(entry),
    operator: textAt(entry, ['operator']) ?? 'Equal',
  }));
}

export function tolerates(toleration: Toleration, taint: Taint): boolean {
  if (toleration.effect && toleration.effect !== taint.effect) return false;
  if (toleration.key && toleration.key !== taint.key) return false;
  return toleration.operator === 'Exists' || toleration.value === taint.value;
}
