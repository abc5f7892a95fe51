// Owners are never cached, since a stale uid gets an object garbage-collected.

import type { Logger } from 'pino';
import { LookupError, type ObjectRef, type Requester } from '../kube/cluster-state.ts';
import { at, type JsonObject } from '../kube/json.ts';
import { formatGroupKind, type Resource } from '../kube/kinds.ts';
import { type Api, ApiError, resourcePath } from './api.ts';
import { discover } from './discovery.ts';
import { lookUp, METADATA_ONLY, resourceAttributes } from './lookup.ts';
import { singleflight } from './singleflight.ts';
import type { ClusterSource } from './state.ts';

const ACCESS_REVIEWS = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
/** An upgrade can retire the version that a kind was found in. */
const DISCOVERY_LIFETIME_MS = 60_000;
/** A read may be shared, so it must outlast a requester whose own time is nearly up. */
const MIN_READ_MS = 1500;

export function liveReads(api: Api, log: Logger): Pick<ClusterSource, 'get' | 'can'> {
  const read = singleflight<JsonObject | undefined>();
  const readResource = singleflight<Resource | undefined>();
  const discovered = new Map<string, { resource: Resource; until: number }>();

  async function findResource(object: ObjectRef, { timeoutMs }: Requester): Promise<Resource | undefined> {
    const key = formatGroupKind(object);
    const known = discovered.get(key);
    if (known && known.until > Date.now()) return known.resource;
    const resource = await readResource(key, () => discover(api, object, { timeoutMs }));
    if (resource) discovered.set(key, { resource, until: Date.now() + DISCOVERY_LIFETIME_MS });
    return resource;
  }

  const can: ClusterSource['can'] = async (action, object, requester) => {
    const resource = await findResource(object, requester);
    if (!resource || !requester.user) return false;
    const [{ username, ...rest }, timeoutMs] = [requester.user, requester.timeoutMs];
    const spec = {
      user: username,
      ...rest,
      resourceAttributes: { ...resourceAttributes(object, resource), ...action },
    };
    const review = await read(JSON.stringify(spec), () =>
      api.call('POST', ACCESS_REVIEWS, { body: { spec }, timeoutMs }),
    );
    return at(review, ['status', 'allowed']) === true;
  };

  const get: ClusterSource['get'] = async (object, requester) =>
    lookUp(object, await findResource(object, requester), async (resource, scope) => {
      // Asking first means that nothing, not even our timing, depends on an object that the requester may not see.
      if (requester.user && !(await can({ verb: 'get' }, object, requester))) return undefined;
      const path = resourcePath(resource, scope);
      const accept = object.metadataOnly ? METADATA_ONLY : undefined;
      return read(`${path} ${accept}`, () => api.find(path, { accept, timeoutMs: requester.timeoutMs }));
    });

  async function inTime<T>(
    { kind }: ObjectRef,
    requester: Requester,
    work: (requester: Requester) => Promise<T>,
  ): Promise<T> {
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error('no answer in time')), requester.timeoutMs);
    });
    try {
      return await Promise.race([work({ ...requester, timeoutMs: Math.max(requester.timeoutMs, MIN_READ_MS) }), late]);
    } catch (error) {
      log.warn({ kind, cause: (error as Error).message }, 'a look-up failed');
      const cause =
        error instanceof ApiError && error.status ? `the API server answered ${error.status}` : 'no answer in time';
      throw new LookupError(`its ${kind} could not be looked up: ${cause}`);
    } finally {
      clearTimeout(timer);
    }
  }

  return {
    get: (object, requester) => inTime(object, requester, (patient) => get(object, patient)),
    can: (action, object, requester) => inTime(object, requester, (patient) => can(action, object, patient)),
  };
}
