import type { Logger } from 'pino';
import {
  type Asker,
  type ClusterState,
  LookupError,
  MISSING,
  type OwnerLookup,
  type OwnerQuery,
} from '../kube/cluster-state.ts';
import { at, type JsonObject } from '../kube/json.ts';
import { formatGroupKind, type Resource } from '../kube/kinds.ts';
import { type Api, ApiError, isPathSegment, resourcePath } from './api.ts';
import { discover } from './discovery.ts';
import { singleflight } from './singleflight.ts';

const ACCESS_REVIEWS = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
/** An upgrade can retire the version that a kind was found in. */
const DISCOVERY_LIFETIME_MS = 60_000;
/** A read may be shared, so it must outlast an asker whose own time is nearly up. */
const MIN_READ_MS = 1500;

export type OwnerFacts = Pick<ClusterState, 'owner' | 'mayUpdateFinalizers'>;

function whereIs({ name, namespace }: OwnerQuery, { namespaced }: Resource): { name: string; namespace?: string } {
  return namespaced ? { name, namespace } : { name };
}

function causeOf(error: unknown): string {
  return error instanceof ApiError && error.status ? `the API server answered ${error.status}` : 'no answer in time';
}

export function liveOwners(api: Api, log: Logger): OwnerFacts {
  const read = singleflight<JsonObject | undefined>();
  const readResource = singleflight<Resource | undefined>();
  const discovered = new Map<string, { resource: Resource; until: number }>();

  async function resourceOf(query: OwnerQuery, { timeoutMs }: Asker): Promise<Resource | undefined> {
    const key = formatGroupKind(query);
    const known = discovered.get(key);
    if (known && known.until > Date.now()) return known.resource;
    const resource = await readResource(key, () => discover(api, query, { timeoutMs }));
    if (resource) discovered.set(key, { resource, until: Date.now() + DISCOVERY_LIFETIME_MS });
    return resource;
  }

  async function may(
    action: JsonObject,
    resource: Resource,
    query: OwnerQuery,
    { user, timeoutMs }: Asker,
  ): Promise<boolean> {
    const { group, version, plural } = resource;
    const target = { group, version, resource: plural, ...whereIs(query, resource) };
    const { username, uid, groups, extra } = user;
    const spec = { user: username, uid, groups, extra, resourceAttributes: { ...target, ...action } };
    const body = { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview', spec };
    const review = await read(JSON.stringify(spec), () => api.call('POST', ACCESS_REVIEWS, { body, timeoutMs }));
    return at(review, ['status', 'allowed']) === true;
  }

  async function owner(query: OwnerQuery, asker: Asker): Promise<OwnerLookup> {
    const resource = await resourceOf(query, asker);
    if (resource?.namespaced && !query.namespace) return { state: 'namespaced' };
    if (!resource || ![query.name, query.namespace ?? ''].every(isPathSegment)) return MISSING;
    // Asking first means that nothing, not even our timing, depends on an owner that the requester may not see.
    if (!(await may({ verb: 'get' }, resource, query, asker))) return MISSING;
    const path = resourcePath(resource, whereIs(query, resource));
    const object = await read(path, () => api.find(path, { timeoutMs: asker.timeoutMs }));
    return object ? { state: 'found', object } : MISSING;
  }

  async function mayUpdateFinalizers(query: OwnerQuery, asker: Asker): Promise<boolean> {
    const resource = await resourceOf(query, asker);
    return resource !== undefined && may({ verb: 'update', subresource: 'finalizers' }, resource, query, asker);
  }

  function inTime<T>(lookup: (query: OwnerQuery, asker: Asker) => Promise<T>): typeof lookup {
    return async (query, asker) => {
      let timer: NodeJS.Timeout | undefined;
      const late = new Promise<never>((_, reject) => {
        timer = setTimeout(() => reject(new Error('no answer in time')), asker.timeoutMs);
      });
      try {
        return await Promise.race([
          lookup(query, { ...asker, timeoutMs: Math.max(asker.timeoutMs, MIN_READ_MS) }),
          late,
        ]);
      } catch (error) {
        log.warn({ kind: query.kind, cause: (error as Error).message }, 'an owner look-up failed');
        throw new LookupError(`its ${query.kind} could not be looked up: ${causeOf(error)}`);
      } finally {
        clearTimeout(timer);
      }
    };
  }

  return { owner: inTime(owner), mayUpdateFinalizers: inTime(mayUpdateFinalizers) };
}
