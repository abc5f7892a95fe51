// The resource and the scope of a manifest's kind. A user's policy names resources, and a manifest only its kind.

import { at, type JsonObject, textAt } from '../kube/json.ts';
import { formatGroupKind, type GroupKind, kindOf, type Resource, resourceOf, sameKind } from '../kube/kinds.ts';
import { hasKind, namespaceOf } from '../kube/metadata.ts';
import type { Target } from '../policy/rule.ts';

const CRD = { group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition' };

/** Kubernetes' own kinds that are not in a namespace: by their group where that holds no other, or else by name. */
const CLUSTER_SCOPED = new Set([
  'admissionregistration.k8s.io',
  'apiextensions.k8s.io',
  'apiregistration.k8s.io',
  'flowcontrol.apiserver.k8s.io',
  'node.k8s.io',
  '/Namespace',
  '/Node',
  '/PersistentVolume',
  'certificates.k8s.io/CertificateSigningRequest',
  'networking.k8s.io/IngressClass',
  'rbac.authorization.k8s.io/ClusterRole',
  'rbac.authorization.k8s.io/ClusterRoleBinding',
  'resource.k8s.io/DeviceClass',
  'scheduling.k8s.io/PriorityClass',
  'storage.k8s.io/CSIDriver',
  'storage.k8s.io/StorageClass',
  'storage.k8s.io/VolumeAttributesClass',
]);

/** What the CustomResourceDefinitions among these objects declare. */
function definedResources(objects: readonly JsonObject[]): Target[] {
  return objects
    .filter((object) => hasKind(object, CRD))
    .map(({ spec }) => ({
      group: textAt(spec, ['group']) ?? '',
      version: '*',
      kind: textAt(spec, ['names', 'kind']),
      plural: textAt(spec, ['names', 'plural']) ?? '',
      namespaced: at(spec, ['scope']) !== 'Cluster',
    }));
}

export type Discover = (kind: GroupKind) => Promise<Resource | undefined>;

/** What definitions among the objects say of their kinds, and then what a cluster says of those that a policy may name. */
export async function resourcesOf(
  objects: readonly JsonObject[],
  targets: readonly Target[],
  discover?: Discover,
): Promise<Target[]> {
  const kinds = new Map(objects.map(kindOf).map((kind) => [formatGroupKind(kind), kind]));
  const unknown = [...kinds.values()].filter(({ group }) => targets.some((each) => !each.kind && each.group === group));
  const served = await Promise.all(unknown.map((kind) => discover?.(kind)));
  return [...definedResources(objects), ...served.filter((each) => each !== undefined)];
}

/** For a kind that is not among `known`, the plural is guessed as kubectl would, and the scope by its name. */
export function resourceFor(object: JsonObject, known: readonly Target[]): Resource {
  const kind = kindOf(object);
  const isClusterScoped =
    (/^Cluster[A-Z]/.test(kind.kind) && !namespaceOf(object)) ||
    CLUSTER_SCOPED.has(kind.group) ||
    CLUSTER_SCOPED.has(`${kind.group}/${kind.kind}`);
  const guess = resourceOf(textAt(object, ['apiVersion']) ?? '', kind.kind, !isClusterScoped);
  const { plural = guess.plural, namespaced = guess.namespaced } = known.find((each) => sameKind(each, kind)) ?? {};
  return { ...guess, plural, namespaced };
}
