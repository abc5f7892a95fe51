// The webhook's source. Lists are watched, so that an ordinary Job costs no API request.

import { EventEmitter, once } from 'node:events';
import type { Logger } from 'pino';
import type { ClusterVersion } from '../kube/version.ts';
import { type Api, resourcePath } from './api.ts';
import { serverVersion } from './discovery.ts';
import { liveReads } from './live-reads.ts';
import { type Reflector, startReflector } from './reflector.ts';
import type { ClusterSource } from './state.ts';

const VERSION_POLL_MS = 15_000;
/** A Job can arrive before the watch event of the namespace that was created for it. */
const EVENT_WAIT_MS = 500;

export interface WatchedSource extends ClusterSource {
  /** Seconds since the API server last confirmed the version, and each list. */
  ages(): Record<string, number>;
}

/** `fixed` stands in for the API server's version. */
export async function watchedSource(api: Api, log: Logger, fixed?: ClusterVersion): Promise<WatchedSource> {
  const reflectors = new Map<string, Reflector<unknown>>();
  let version = fixed ?? (await serverVersion(api));
  let confirmedAt = Date.now();

  setInterval(async () => {
    try {
      [version, confirmedAt] = [fixed ?? (await serverVersion(api)), Date.now()];
    } catch (error) {
      log.warn({ cause: (error as Error).message }, `cannot read the cluster's version; keeping ${version.text}`);
    }
  }, VERSION_POLL_MS).unref();

  return {
    ...liveReads(api, log),
    version: () => version,
    async list(resource, keep, onChange) {
      const events = new EventEmitter().setMaxListeners(0).on('change', () => onChange?.());
      const reflector = await startReflector(api, {
        path: resourcePath(resource),
        keep,
        onChange: () => events.emit('change'),
        log,
      });
      reflectors.set(resource.plural, reflector);
      return {
        items: reflector.items,
        async find(name) {
          const signal = AbortSignal.timeout(EVENT_WAIT_MS);
          while (!signal.aborted && !reflector.items().has(name))
            await once(events, 'change', { signal }).catch(() => undefined);
          return reflector.items().get(name);
        },
      };
    },
    ages: () => ({
      version: (Date.now() - confirmedAt) / 1000,
      ...Object.fromEntries([...reflectors].map(([name, reflector]) => [name, reflector.ageSeconds()])),
    }),
  };
}
