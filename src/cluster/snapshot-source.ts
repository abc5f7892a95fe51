// A cluster as the caller can see it, each part read once, for a command that then ends. It starts no watch.

import { ForbiddenLookup } from '../kube/cluster-state.ts';
import { at, type JsonObject, listAt } from '../kube/json.ts';
import { formatGroupKind, parseGroupKind, type Resource, resourceName } from '../kube/kinds.ts';
import { nameOf } from '../kube/metadata.ts';
import type { ClusterVersion } from '../kube/version.ts';
import { type Api, hasStatus, resourcePath } from './api.ts';
import { discover, serverVersion } from './discovery.ts';
import { lookUp, METADATA_ONLY, resourceAttributes, type Scope } from './lookup.ts';
import { memoize } from './memoize.ts';
import type { ClusterSource, Listing } from './state.ts';

const OWN_ACCESS_REVIEWS = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';

const CONSEQUENCES: Record<string, string> = {
  nodes: 'a Job that an OS label would strand is not told from the rest',
  namespaces: 'an OS that a namespace sets for its pods is not seen',
  runtimeclasses: 'a Job that names one is skipped',
};

export interface SnapshotOptions {
  /** Stands in for the API server's version. */
  version?: ClusterVersion;
  /** Ask the API server what the caller may do with an owner, as the webhook would. Without it, only GETs are sent. */
  reviewAccess: boolean;
  /** Told of each resource that the caller may not read, and of what follows from that. */
  onForbidden(resource: string, consequence: string): void;
}

export async function snapshotSource(api: Api, options: SnapshotOptions): Promise<ClusterSource> {
  const { reviewAccess, onForbidden } = options;
  const version = options.version ?? (await serverVersion(api));
  const findResource = memoize((kind) => discover(api, parseGroupKind(kind)));
  const find = memoize((path) => api.find(path));
  const findMetadata = memoize((path) => api.find(path, { accept: METADATA_ONLY }));
  const review = memoize((spec) => api.call('POST', OWN_ACCESS_REVIEWS, { body: { spec: JSON.parse(spec) } }));

  /** Rethrows any error but a 403. */
  function reportForbidden(resource: Resource, error: unknown): undefined {
    if (!hasStatus(error, 403)) throw error;
    onForbidden(resourceName(resource), CONSEQUENCES[resource.plural] ?? 'what depends on one is not checked');
  }

  async function list<T>(resource: Resource, keep: (object: JsonObject) => T): Promise<Listing<T>> {
    const kept = new Map<string, T>();
    try {
      for await (const { items } of api.pages(resourcePath(resource)))
        for (const item of items) kept.set(nameOf(item) ?? '', keep(item));
      return { items: () => kept, find: async (name) => keep({ metadata: { name } }) };
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      // A user who may not list namespaces may often get their own.
      const readOne = (name: string): Promise<JsonObject | undefined> =>
        find(resourcePath(resource, { name })).catch((cause) => reportForbidden(resource, cause));
      return {
        items: () => (resource.plural === 'namespaces' ? kept : (reportForbidden(resource, error) ?? kept)),
        find: async (name) => keep((await readOne(name)) ?? { metadata: { name } }),
      };
    }
  }

  /** A role for reports may allow `list` alone. */
  function read(resource: Resource, { name, namespace }: Scope, metadataOnly = false): Promise<JsonObject | undefined> {
    return (metadataOnly ? findMetadata : find)(resourcePath(resource, { name, namespace })).catch(async (error) => {
      if (reviewAccess || !hasStatus(error, 403)) throw error;
      const query = new URLSearchParams({ fieldSelector: `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}` });
      return listAt(await find(`${resourcePath(resource, { namespace })}?${query}`), ['items'])[0] as JsonObject;
    });
  }

  return {
    version: () => version,
    list,
    get: async (object) =>
      lookUp(object, await findResource(formatGroupKind(object)), (resource, scope) =>
        read(resource, scope, object.metadataOnly).catch((error) => {
          reportForbidden(resource, error);
          // The webhook shows a requester no difference between an owner that they may not get and a missing one.
          if (reviewAccess) return undefined;
          throw new ForbiddenLookup(`you may not read its ${resource.kind}`);
        }),
      ),
    async can(action, object) {
      const resource = reviewAccess && (await findResource(formatGroupKind(object)));
      if (!resource) return false;
      const spec = { resourceAttributes: { ...resourceAttributes(object, resource), ...action } };
      return at(await review(JSON.stringify(spec)), ['status', 'allowed']) === true;
    },
  };
}
