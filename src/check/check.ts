// What the webhook would do to some manifests.

import { fileSource } from '../cluster/file-source.ts';
import { type ClusterSource, clusterState } from '../cluster/state.ts';
import type { JsonObject, Path } from '../kube/json.ts';
import { without } from '../kube/json-edit.ts';
import type { ClusterVersion } from '../kube/version.ts';
import type { Manifest } from '../manifest/manifests.ts';
import { webhookFor } from './api-server.ts';
import { type ApplyOptions, evaluate, type Result } from './evaluate.ts';
import { identityOf } from './requests.ts';

const UID: Path = ['metadata', 'uid'];

export interface CheckOptions extends ApplyOptions {
  /** The cluster is `live`, with `objects` laid over it, and the manifests themselves over those. */
  live?: ClusterSource;
  objects?: readonly JsonObject[];
  /** Applied with a uid that the cluster does not have, an object is garbage-collected within seconds. */
  distrustUids?: boolean;
  clusterVersion?: ClusterVersion;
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
  const earlier = new Map(old.map((object) => [identityOf(object, options), object]));
  const simulation = { ...options, webhook: webhookFor(policies, cluster), earlier };

  const results: Result[] = [];
  for (const manifest of manifests) {
    const result = await evaluate(manifest, simulation);
    if (result) results.push(result);
  }
  return { results, version: cluster.version() };
}
