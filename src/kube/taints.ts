import { child, type Json, listAt } from './json.ts';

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

function textIn(entry: Json, key: string): string {
  const value = child(entry, key);
  return typeof value === 'string' ? value : '';
}

function readTaint(entry: Json): Taint {
  return { key: textIn(entry, 'key'), value: textIn(entry, 'value'), effect: textIn(entry, 'effect') };
}

/** The taints that keep pods off a node for good. */
export function lastingTaints(node: Json): Taint[] {
  return listAt(node, ['spec', 'taints'])
    .map(readTaint)
    .filter(({ key, effect }) => effect !== 'PreferNoSchedule' && !PASSING_TAINT.test(key));
}

export function tolerationsOf(holder: Json | undefined): Toleration[] {
  return listAt(holder, ['tolerations']).map((entry) =>
    Object.assign(readTaint(entry), { operator: textIn(entry, 'operator') }),
  );
}

export function tolerates(toleration: Toleration, taint: Taint): boolean {
  if (toleration.effect && toleration.effect !== taint.effect) return false;
  if (toleration.key && toleration.key !== taint.key) return false;
  return toleration.operator === 'Exists' || toleration.value === taint.value;
}
