// A supervised list and watch. The client library's informer stops for good at the first connection reset.

import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { type JsonObject, textAt } from '../kube/json.ts';
import { nameOf } from '../kube/metadata.ts';
import type { Api, Query } from './api.ts';

const WATCH_SECONDS = 30;
/** The API server ends each watch on time, so one that lasts this much longer has gone silent. */
const SILENT_FACTOR = 4 / 3;
/** Nodes are large, and a page is parsed whole before most of it is dropped. */
const PAGE_SIZE = 100;
const MIN_BACKOFF_MS = 200;
const MAX_BACKOFF_MS = 3000;

export interface ReflectorOptions<T> {
  path: string;
  query?: Query;
  /** What to keep of an object. A change to the rest is not reported. */
  keep(object: JsonObject): T;
  onChange?(): void;
  log: Logger;
  watchSeconds?: number;
}

export interface Reflector<T> {
  /** By name. */
  items(): ReadonlyMap<string, T>;
  /** How long ago the API server last confirmed the items. Up to 30 s in a quiet, healthy cluster. */
  ageSeconds(): number;
  stop(): void;
}

/** Resolves once the first list is in, and rejects if that fails. From then on it recovers by itself. */
export async function startReflector<T>(api: Api, options: ReflectorOptions<T>): Promise<Reflector<T>> {
  const { path, query, keep, onChange, log, watchSeconds = WATCH_SECONDS } = options;
  const stopping = new AbortController();
  let items = new Map<string, T>();
  /** Absent when the history that we need is gone, so that only a new list will do. */
  let resourceVersion: string | undefined;
  let confirmedAt = 0;

  async function list(): Promise<void> {
    const listed = new Map<string, T>();
    let version = '';
    for await (const page of api.pages(path, { limit: `${PAGE_SIZE}`, ...query })) {
      for (const object of page.items) listed.set(nameOf(object) ?? '', keep(object));
      version = page.resourceVersion;
    }
    [items, resourceVersion, confirmedAt] = [listed, version, Date.now()];
  }

  function apply(type: string, object: JsonObject): void {
    [resourceVersion, confirmedAt] = [textAt(object, ['metadata', 'resourceVersion']), Date.now()];
    if (type === 'BOOKMARK') return;
    const name = nameOf(object) ?? '';
    const kept = type === 'DELETED' ? undefined : keep(object);
    if (isDeepStrictEqual(kept, items.get(name))) return;
    if (kept === undefined) items.delete(name);
    else items.set(name, kept);
    onChange?.();
  }

  async function watch(): Promise<void> {
    const parameters = { ...query, resourceVersion, allowWatchBookmarks: true, timeoutSeconds: watchSeconds };
    const ended = new AbortController();
    const onEvent = (type: string, object: JsonObject): void => {
      if (ended.signal.aborted) return;
      if (type === 'ERROR') ended.abort(new Error(textAt(object, ['message'])));
      else apply(type, object);
    };
    const stop = (): void => ended.abort('closed');
    const connection = await api.watch(path, parameters, onEvent, (error) => ended.abort(error ?? 'closed'));
    stopping.signal.addEventListener('abort', stop);
    if (stopping.signal.aborted) stop();
    const silent = await sleep(watchSeconds * SILENT_FACTOR * 1000, true, { signal: ended.signal }).catch(() => false);
    const reason: unknown = silent ? new Error('the watch went silent') : ended.signal.reason;
    stopping.signal.removeEventListener('abort', stop);
    connection.abort();
    if (reason instanceof Error) throw reason;
    confirmedAt = Date.now();
  }

  async function supervise(): Promise<void> {
    let backoff = MIN_BACKOFF_MS;
    while (!stopping.signal.aborted) {
      try {
        if (resourceVersion === undefined) await list().then(onChange);
        await watch();
        backoff = MIN_BACKOFF_MS;
      } catch (error) {
        // After a restore of etcd, a watch from our version would wait in silence for it to come round again.
        resourceVersion = undefined;
        backoff = Math.min(backoff * 2, MAX_BACKOFF_MS);
        if (!stopping.signal.aborted)
          log.warn({ path, cause: (error as Error).message }, 'a watch broke; restarting it');
      }
      await sleep(backoff * (0.5 + Math.random() / 2), undefined, { signal: stopping.signal }).catch(() => undefined);
    }
  }

  await list();
  void supervise();
  return { items: () => items, ageSeconds: () => (Date.now() - confirmedAt) / 1000, stop: () => stopping.abort() };
}
