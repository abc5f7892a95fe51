// What the webhook would do to some manifests.

import { fileSource } from '../cluster/file-source.ts';
import { type ClusterSource, clusterState } from '../cluster/state.ts';
import type { ClusterState } from '../kube/cluster-state.ts';
import type { JsonObject, Path } from '../kube/json.ts';
import { without } from '../kube/json-edit.ts';
import { hasKind, nameOf } from '../kube/metadata.ts';
import type { ClusterVersion } from '../kube/version.ts';
import type { Manifest } from '../manifest/manifests.ts';
import { webhookFor } from './api-server.ts';
import { type ApplyOptions, evaluate } from './evaluate.ts';
import { judgedTargets } from './judged-kinds.ts';
import { identityOf } from './requests.ts';
import { type Discover, resourcesOf } from './resources.ts';
import type { Result } from './result.ts';

const UID: Path = ['metadata', 'uid'];

export interface CheckOptions extends ApplyOptions {
  /** The cluster is `live`, with `objects` laid over it, and the manifests themselves over those. */
  live?: ClusterSource;
  objects?: readonly JsonObject[];
  /** Applied with a uid that the cluster does not have, an object is garbage-collected within seconds. */
  distrustUids?: boolean;
  clusterVersion?: ClusterVersion;
  discover?: Discover;
}

/** A child's controllers are as the manifest would make them, whatever the cluster holds under their names today. */
function withControllers(cluster: ClusterState, controllers: readonly JsonObject[]): ClusterState {
  return {
    ...cluster,
    read: async (wanted, ...rest) =>
      controllers.find((each) => hasKind(each, wanted) && nameOf(each) === wanted.name) ??
      cluster.read(wanted, ...rest),
  };
}

export async function check(
  manifests: readonly Manifest[],
  options: CheckOptions,
): Promise<{ results: Result[]; version: ClusterVersion }> {
  const { policies, objects = [], old = [] } = options;
  const assigned = options.distrustUids ? [UID, ...policies.rules.flatMap((rule) => rule.assignedByCluster ?? [])] : [];
  const existing = fileSource(
    objects.map((object) => assigned.reduce(without, object)),
    options.live,
  );
  // A cluster gives each new object a uid of its own, whatever its manifest says.
  const planned = fileSource(
    manifests.map(({ object }) => without(object, UID)),
    existing,
  );
  const cluster = await clusterState(planned, options.clusterVersion);
  const all = [...objects, ...manifests.map(({ object }) => object)];
  const known = { ...options, resources: await resourcesOf(all, policies.targets, options.discover) };
  const simulation = {
    ...known,
    webhook: webhookFor(policies, cluster),
    webhookWith: (controllers: readonly JsonObject[]) => webhookFor(policies, withControllers(cluster, controllers)),
    judged: judgedTargets(policies),
    earlier: new Map(old.map((object) => [identityOf(object, known), object])),
  };

  const results: Result[] = [];
  for (const manifest of manifests) results.push(...(await evaluate(manifest, simulation)));
  return { results, version: cluster.version() };
}
