// A cluster's facts, read once with the caller's own rights, for a command that then ends. It starts no watch.

import { type ClusterState, namespaceDefaults, runtimeClassDefaults } from '../kube/cluster-state.ts';
import type { JsonObject } from '../kube/json.ts';
import { nameOf } from '../kube/metadata.ts';
import { indexNodes, nodeFacts } from '../kube/node-index.ts';
import { controlPlaneVersions } from '../kube/node-roles.ts';
import { type ClusterVersion, lowestVersion } from '../kube/version.ts';
import { type Api, hasStatus, resourcePath } from './api.ts';
import { serverVersion } from './discovery.ts';
import { NO_DEFAULTS } from './file-facts.ts';
import { memoize } from './memoize.ts';
import { type OwnerOptions, snapshotOwners } from './snapshot-owners.ts';

export interface SnapshotOptions extends OwnerOptions {
  /** Overrides what is discovered. */
  version?: ClusterVersion;
}

/** By name. Nothing if the caller may not list them. */
async function listed<T>(api: Api, path: string, keep: (object: JsonObject) => T): Promise<Map<string, T> | undefined> {
  const kept = new Map<string, T>();
  try {
    for await (const { items } of api.pages(path)) for (const item of items) kept.set(nameOf(item) ?? '', keep(item));
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
  return kept;
}

export async function snapshotFacts(api: Api, options: SnapshotOptions): Promise<ClusterState> {
  const { version: fixed, onForbidden } = options;
  const [reported, nodes, runtimeClasses] = await Promise.all([
    fixed ?? serverVersion(api),
    listed(api, '/api/v1/nodes', nodeFacts),
    listed(api, '/apis/node.k8s.io/v1/runtimeclasses', runtimeClassDefaults),
  ]);
  if (!nodes) onForbidden('nodes', 'a Job that an OS label would strand is not told from the rest');
  const known = [...(nodes?.values() ?? [])];
  const index = indexNodes(known);
  const version = fixed ?? lowestVersion(reported, controlPlaneVersions(known));
  const listNamespaces = memoize(() => listed(api, '/api/v1/namespaces', namespaceDefaults));

  const namespace = memoize(async (name) => {
    const all = await listNamespaces('');
    if (all) return all.get(name) ?? NO_DEFAULTS;
    try {
      return namespaceDefaults(
        await api.find(resourcePath({ group: '', version: 'v1', plural: 'namespaces' }, { name })),
      );
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      onForbidden('namespaces', 'an OS that a namespace sets for its pods is not seen');
      return NO_DEFAULTS;
    }
  });

  return {
    version: () => version,
    nodes: () => index,
    namespace,
    runtimeClass(name) {
      if (!runtimeClasses) onForbidden('runtimeclasses.node.k8s.io', 'a Job that names one is skipped');
      return runtimeClasses?.get(name);
    },
    ...snapshotOwners(api, options),
  };
}
