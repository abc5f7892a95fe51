// The kinds that `owners.children` adds to those that may name an owner.

import { resourceOf } from '../../../kube/kinds.ts';
import type { Match, Settings } from '../../rule.ts';
import { hasAnnotation, sparingKubeSystem } from '../../webhook-entries.ts';
import { OWNER_ANNOTATION } from './requested-owners.ts';

export function childMatches({ owners: { children = [] } }: Settings): Match[] {
  if (!children.length) return [];
  const targets = children.map(({ apiVersion, kind, resource }) => ({
    ...resourceOf(apiVersion, kind),
    plural: resource,
    namespaced: undefined,
  }));
  // Refusing Pods while we are down could keep us from coming back.
  const failurePolicy = targets.some(({ group, plural }) => !group && plural === 'pods') ? 'Ignore' : undefined;
  const match = { targets, failurePolicy, onCreate: hasAnnotation('object', OWNER_ANNOTATION) } as const;
  return [
    ...sparingKubeSystem({ ...match, name: 'children', scope: 'Namespaced' }),
    { ...match, name: 'cluster-children', scope: 'Cluster' },
  ];
}
