import { type Json, listAt, textAt } from './json.ts';

export interface Taint {
  key: string;
  value: string;
  effect: string;
}

export interface Toleration extends Taint {
  operator: string;
}

function readTaint(entry: Json): Taint {
  return {
    key: textAt(entry, ['key']) ?? '',
    value: textAt(entry, ['value']) ?? '',
    effect: textAt(entry, ['effect']) ?? '',
  };
}

/** The taints that keep pods off a node for good. Those that Kubernetes sets, such as not-ready, pass. */
export function lastingTaints(node: Json): Taint[] {
  return listAt(node, ['spec', 'taints'])
    .map(readTaint)
    .filter(({ key, effect }) => effect !== 'PreferNoSchedule' && !key.startsWith('node.kubernetes.io/'));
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
