import type { PodDefaults } from './cluster-state.ts';
import { type Json, listAt, type Path } from './json.ts';
import { NODE_NAME_KEY, type NodeIndex, type NodeSet } from './node-index.ts';
import { expressionRequirements, labelRequirements, type Requirement } from './selectors.ts';
import { type Toleration, tolerationsOf } from './taints.ts';

export const REQUIRED_AFFINITY: Path = ['affinity', 'nodeAffinity', 'requiredDuringSchedulingIgnoredDuringExecution'];
export const AFFINITY_TERMS: Path = [...REQUIRED_AFFINITY, 'nodeSelectorTerms'];

/** Where a pod may run: on a node that meets all `requirements` and, if there are `terms`, one of them. */
export interface Placement {
  requirements: Requirement[];
  terms: Requirement[][];
  tolerations: Toleration[];
}

export function termRequirements(term: Json | undefined): Requirement[] {
  return [
    ...expressionRequirements(term, ['matchExpressions']),
    ...expressionRequirements(term, ['matchFields']).map((field) => ({ ...field, key: NODE_NAME_KEY })),
  ];
}

export function placementOf(pod: Json | undefined, defaults: readonly PodDefaults[]): Placement {
  const requirements = labelRequirements(pod, ['nodeSelector']);
  const tolerations = tolerationsOf(pod);
  for (const each of defaults) {
    requirements.push(...each.requirements);
    tolerations.push(...each.tolerations);
  }
  return { requirements, terms: listAt(pod, AFFINITY_TERMS).map(termRequirements), tolerations };
}

export function findRequirement(placement: Placement, fits: (each: Requirement) => boolean): Requirement | undefined {
  return placement.requirements.find(fits) ?? placement.terms.find((term) => term.some(fits))?.find(fits);
}

/** Whether no node can be chosen without meeting such a requirement. */
export function alwaysRequires({ requirements, terms }: Placement, fits: (each: Requirement) => boolean): boolean {
  // An empty term matches no node, so it is no way around the others.
  return (
    requirements.some(fits) ||
    (terms.some((term) => term.length) && terms.every((term) => !term.length || term.some(fits)))
  );
}

/** The nodes that meet the constraints, taints aside. The scheduler lets an empty term match no node. */
export function eligibleNodes(nodes: NodeIndex, { requirements, terms }: Omit<Placement, 'tolerations'>): NodeSet {
  const selected = nodes.matching(requirements);
  if (!terms.length || !selected) return selected;
  return selected & terms.reduce((set, term) => (term.length ? set | nodes.matching(term) : set), 0n);
}
