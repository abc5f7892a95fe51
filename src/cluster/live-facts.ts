import { EventEmitter, once } from 'node:events';
import type { Logger } from 'pino';
import { type ClusterState, namespaceDefaults, type PodDefaults, runtimeClassDefaults } from '../kube/cluster-state.ts';
import { indexNodes, type NodeIndex, nodeFacts } from '../kube/node-index.ts';
import { controlPlaneVersions } from '../kube/node-roles.ts';
import { type ClusterVersion, lowestVersion } from '../kube/version.ts';
import type { Api } from './api.ts';
import { serverVersion } from './discovery.ts';
import { liveOwners } from './live-owners.ts';
import { startReflector } from './reflector.ts';

const VERSION_POLL_MS = 15_000;
/** A Job can arrive before the watch event of the namespace that was created for it. */
const NAMESPACE_WAIT_MS = 500;

export interface LiveFacts extends ClusterState {
  /** Seconds since the API server last confirmed each kind of fact. */
  ages(): Record<string, number>;
  stop(): void;
}

export interface LiveFactsOptions {
  log: Logger;
  /** Overrides what is discovered. */
  version?: ClusterVersion;
}

/** Resolves when every fact is loaded. Only owners are read per request. */
export async function liveFacts(api: Api, { log, version: fixed }: LiveFactsOptions): Promise<LiveFacts> {
  let index: NodeIndex | undefined;
  let lowest: ClusterVersion | undefined;
  let reported = fixed ?? (await serverVersion(api));
  let reportedAt = Date.now();
  const namespaceEvents = new EventEmitter().setMaxListeners(0);

  const forgetNodes = (): void => {
    [index, lowest] = [undefined, undefined];
  };
  const [nodes, namespaces, runtimeClasses] = await Promise.all([
    startReflector(api, { path: '/api/v1/nodes', keep: nodeFacts, onChange: forgetNodes, log }),
    startReflector(api, {
      path: '/api/v1/namespaces',
      keep: namespaceDefaults,
      onChange: () => namespaceEvents.emit('change'),
      log,
    }),
    startReflector(api, { path: '/apis/node.k8s.io/v1/runtimeclasses', keep: runtimeClassDefaults, log }),
  ]);

  async function pollVersion(): Promise<void> {
    try {
      reported = fixed ?? (await serverVersion(api));
      [reportedAt, lowest] = [Date.now(), undefined];
    } catch (error) {
      log.warn({ cause: (error as Error).message }, `cannot read the cluster's version; keeping ${reported.text}`);
    }
  }
  const poll = setInterval(pollVersion, VERSION_POLL_MS).unref();

  async function awaitNamespace(name: string): Promise<PodDefaults | undefined> {
    const signal = AbortSignal.timeout(NAMESPACE_WAIT_MS);
    while (!signal.aborted && !namespaces.items().has(name)) {
      await once(namespaceEvents, 'change', { signal }).catch(() => undefined);
    }
    return namespaces.items().get(name);
  }

  return {
    version() {
      lowest ??= fixed ?? lowestVersion(reported, controlPlaneVersions([...nodes.items().values()]));
      return lowest;
    },
    nodes() {
      index ??= indexNodes([...nodes.items().values()]);
      return index;
    },
    namespace: async (name) => namespaces.items().get(name) ?? awaitNamespace(name),
    runtimeClass: (name) => runtimeClasses.items().get(name),
    ...liveOwners(api, log),
    ages: () => ({
      version: (Date.now() - reportedAt) / 1000,
      nodes: nodes.ageSeconds(),
      namespaces: namespaces.ageSeconds(),
      runtimeclasses: runtimeClasses.ageSeconds(),
    }),
    stop() {
      clearInterval(poll);
      for (const each of [nodes, namespaces, runtimeClasses]) each.stop();
    },
  };
}
