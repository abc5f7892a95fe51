// The one view of a cluster that rules read, over a source that is watched, read once, or made of files.

import {
  type ClusterState,
  type Lookup,
  namespaceInfo,
  type ObjectRef,
  type Requester,
  runtimeClassDefaults,
} from '../kube/cluster-state.ts';
import type { JsonObject } from '../kube/json.ts';
import { NAMESPACE, NODE, type Resource, RUNTIME_CLASS } from '../kube/kinds.ts';
import { keyOf, uidOf } from '../kube/metadata.ts';
import { createNodeImages } from '../kube/node-images.ts';
import { indexNodes, type NodeIndex, type NodeInfo, nodeInfo } from '../kube/node-index.ts';
import { controlPlaneVersions } from '../kube/node-roles.ts';
import { type ClusterVersion, lowestVersion } from '../kube/version.ts';
import { recentReads } from './recent-reads.ts';

/** What is kept of each object of one resource. */
export interface Listing<T> {
  /** By name. */
  items(): ReadonlyMap<string, T>;
  /** For a name that `items` lacks, but that should exist. Returns undefined if it is not known yet. */
  find(name: string): Promise<T | undefined>;
}

export interface ClusterSource {
  version(): ClusterVersion;
  list<T>(resource: Resource, keep: (object: JsonObject) => T, onChange?: () => void): Promise<Listing<T>>;
  /** As the requester may see it. */
  get(object: ObjectRef, requester: Requester): Promise<Lookup>;
  can(action: { verb: string; subresource?: string }, object: ObjectRef, requester: Requester): Promise<boolean>;
}

/** Unless it is `fixed`, the version is the lowest among the source's and those of the control-plane nodes. */
export async function clusterState(source: ClusterSource, fixed?: ClusterVersion): Promise<ClusterState> {
  let derived: { index: NodeIndex; versions: ClusterVersion[] } | undefined;
  const images = createNodeImages();
  const recent = recentReads<JsonObject | undefined>();
  const keepNode = (node: JsonObject): NodeInfo => {
    images.observe(node);
    return nodeInfo(node);
  };
  const [nodes, namespaces, runtimeClasses] = await Promise.all([
    source.list(NODE, keepNode, () => {
      derived = undefined;
    }),
    source.list(NAMESPACE, namespaceInfo),
    source.list(RUNTIME_CLASS, runtimeClassDefaults),
  ]);

  function derive(): NonNullable<typeof derived> {
    if (derived) return derived;
    const all = [...nodes.items().values()];
    images.retain(nodes.items());
    derived = { index: indexNodes(all), versions: controlPlaneVersions(all) };
    return derived;
  }

  async function read(wanted: ObjectRef, timeoutMs: number): Promise<JsonObject | undefined> {
    const lookup = await source.get(wanted, { timeoutMs });
    if (lookup.state !== 'found') return undefined;
    const uid = uidOf(lookup.object);
    return uid && wanted.uid && uid !== wanted.uid ? undefined : lookup.object;
  }

  return {
    systemsHolding: images.systemsHolding,
    read(wanted, timeoutMs, lasts) {
      if (!lasts) return read(wanted, timeoutMs);
      const key = `${keyOf(wanted, wanted.namespace, wanted.name)}/${wanted.uid}`;
      return recent(
        key,
        () => read(wanted, timeoutMs),
        (object) => object !== undefined && lasts(object),
      );
    },
    version: () => fixed ?? lowestVersion(source.version(), derive().versions),
    nodes: () => derive().index,
    namespace: async (name) => namespaces.items().get(name) ?? namespaces.find(name),
    runtimeClass: (name) => runtimeClasses.items().get(name),
    owner: source.get,
    mayUpdateFinalizers: (owner, requester) =>
      source.can({ verb: 'update', subresource: 'finalizers' }, owner, requester),
  };
}
