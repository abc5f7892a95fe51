import {
  type ClusterState,
  namespaceDefaults,
  type OwnerLookup,
  type OwnerQuery,
  type PodDefaults,
  runtimeClassDefaults,
} from '../kube/cluster-state.ts';
import { type JsonObject, textAt } from '../kube/json.ts';
import { formatGroupKind, type GroupKind, groupOf } from '../kube/kinds.ts';
import { hasKind, nameOf } from '../kube/metadata.ts';
import { indexNodes, nodeFacts } from '../kube/node-index.ts';
import { controlPlaneVersions } from '../kube/node-roles.ts';
import { type ClusterVersion, CURRENT_VERSION, lowestVersion, parseVersion } from '../kube/version.ts';

export const NO_DEFAULTS: PodDefaults = namespaceDefaults(undefined);

export function keyOf(kind: GroupKind, namespace: string | undefined, name: string | undefined): string {
  return `${formatGroupKind(kind)}/${namespace ?? ''}/${name}`;
}

export function kindOf(object: JsonObject): GroupKind {
  return { group: groupOf(textAt(object, ['apiVersion']) ?? ''), kind: textAt(object, ['kind']) ?? '' };
}

/**
 * The facts of an imagined cluster that holds these objects, and in which everyone may do everything.
 * Without a version it runs a current one, or that of its control-plane nodes if that is lower.
 * Over a cluster `beneath`, the objects count as applied to it: an owner that is already there keeps its identity.
 */
export function fileFacts(
  objects: readonly JsonObject[],
  fixed?: ClusterVersion,
  beneath?: ClusterState,
): ClusterState {
  const byName = <T>(kind: GroupKind, keep: (object: JsonObject) => T): Map<string | undefined, T> =>
    new Map(objects.filter((object) => hasKind(object, kind)).map((object) => [nameOf(object), keep(object)]));
  const nodes = [...byName({ group: '', kind: 'Node' }, nodeFacts).values()];
  const namespaces = byName({ group: '', kind: 'Namespace' }, namespaceDefaults);
  const runtimeClasses = byName({ group: 'node.k8s.io', kind: 'RuntimeClass' }, runtimeClassDefaults);
  const index = indexNodes(nodes);
  const assumed = beneath?.version() ?? (parseVersion(CURRENT_VERSION) as ClusterVersion);
  const version = fixed ?? lowestVersion(assumed, controlPlaneVersions(nodes));

  const owners = new Map<string, JsonObject>();
  const namespacedKinds = new Set(['CronJob.batch', 'Job.batch']);
  for (const object of objects.filter((each) => !hasKind(each, { group: '', kind: 'Node' }))) {
    const namespace = textAt(object, ['metadata', 'namespace']);
    if (namespace) namespacedKinds.add(formatGroupKind(kindOf(object)));
    owners.set(keyOf(kindOf(object), namespace, nameOf(object)), object);
  }

  function owner(query: OwnerQuery): OwnerLookup {
    if (!query.namespace && namespacedKinds.has(formatGroupKind(query))) return { state: 'namespaced' };
    // A manifest with no namespace lands in whichever one it is applied to.
    const object = owners.get(keyOf(query, query.namespace, query.name)) ?? owners.get(keyOf(query, '', query.name));
    return object ? { state: 'found', object } : { state: 'missing' };
  }

  return {
    version: () => version,
    nodes: () => (beneath && !nodes.length ? beneath.nodes() : index),
    namespace: async (name) => namespaces.get(name) ?? (await beneath?.namespace(name)) ?? NO_DEFAULTS,
    runtimeClass: (name) => runtimeClasses.get(name) ?? beneath?.runtimeClass(name),
    async owner(query, asker) {
      const existing = await beneath?.owner(query, asker);
      return existing && existing.state !== 'missing' ? existing : owner(query);
    },
    mayUpdateFinalizers: async (query, asker) => beneath?.mayUpdateFinalizers(query, asker) ?? true,
  };
}
