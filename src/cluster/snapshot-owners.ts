// Owners as the caller can see them. The webhook's own look-up needs the right to review other users' access.

import { LookupError, MISSING, type OwnerLookup, type OwnerQuery } from '../kube/cluster-state.ts';
import { at, type JsonObject, listAt } from '../kube/json.ts';
import { formatGroupKind, parseGroupKind, type Resource } from '../kube/kinds.ts';
import { type Api, hasStatus, isPathSegment, resourcePath } from './api.ts';
import { discover } from './discovery.ts';
import type { OwnerFacts } from './live-owners.ts';
import { memoize } from './memoize.ts';

const OWN_ACCESS_REVIEWS = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';

/** Why a rule could not judge an object, when that is no fault of the cluster's. */
export const OWNER_FORBIDDEN = 'you may not read its owner';

export interface OwnerOptions {
  /** Ask the API server what the caller may do with an owner, as the webhook would. Without it, only GETs are sent. */
  reviewAccess: boolean;
  /** Told of each kind that the caller may not read, and of what follows from that. */
  onForbidden(resource: string, consequence: string): void;
}

export function resourceName({ plural, group }: Resource): string {
  return group ? `${plural}.${group}` : plural;
}

export function snapshotOwners(api: Api, { reviewAccess, onForbidden }: OwnerOptions): OwnerFacts {
  const resourceOf = memoize((name) => discover(api, parseGroupKind(name)));
  const find = memoize((path) => api.find(path));
  const allows = memoize(async (attributes) => {
    const spec = { resourceAttributes: JSON.parse(attributes) };
    const body = { apiVersion: 'authorization.k8s.io/v1', kind: 'SelfSubjectAccessReview', spec };
    return at(await api.call('POST', OWN_ACCESS_REVIEWS, { body }), ['status', 'allowed']) === true;
  });

  async function mayUpdateFinalizers(query: OwnerQuery): Promise<boolean> {
    const resource = reviewAccess && (await resourceOf(formatGroupKind(query)));
    if (!resource) return false;
    const target = { group: resource.group, resource: resource.plural, name: query.name, namespace: query.namespace };
    return allows(JSON.stringify({ ...target, verb: 'update', subresource: 'finalizers' }));
  }

  /** A role for reports may allow `list` alone. */
  async function read(resource: Resource, name: string, namespace?: string): Promise<JsonObject | undefined> {
    try {
      return await find(resourcePath(resource, { name, namespace }));
    } catch (error) {
      if (reviewAccess || !hasStatus(error, 403)) throw error;
      const query = new URLSearchParams({ fieldSelector: `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}` });
      return listAt(await find(`${resourcePath(resource, { namespace })}?${query}`), ['items'])[0] as JsonObject;
    }
  }

  async function lookUp(resource: Resource, { name, namespace }: OwnerQuery): Promise<OwnerLookup> {
    try {
      const object = await read(resource, name, resource.namespaced ? namespace : undefined);
      const apiVersion = [resource.group, resource.version].filter(Boolean).join('/');
      return object ? { state: 'found', object: { apiVersion, ...object } } : MISSING;
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      onForbidden(resourceName(resource), 'owners of this kind are not checked');
      // The webhook shows a requester no difference between an owner that they may not get and a missing one.
      if (reviewAccess) return MISSING;
      throw new LookupError(OWNER_FORBIDDEN);
    }
  }

  async function owner(query: OwnerQuery): Promise<OwnerLookup> {
    const resource = await resourceOf(formatGroupKind(query));
    if (resource?.namespaced && !query.namespace) return { state: 'namespaced' };
    return resource && isPathSegment(query.name) ? lookUp(resource, query) : MISSING;
  }

  return { owner, mayUpdateFinalizers };
}
