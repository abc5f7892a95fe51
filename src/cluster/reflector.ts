// A supervised list and watch. The client library's informer stops for good at the first connection reset.

import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { type JsonObject, textAt } from '../kube/json.ts';
import { nameOf } from '../kube/metadata.ts';
import { type Api, ApiError, hasStatus, type Query } from './api.ts';

const WATCH_SECONDS = 30;
/** The API server ends each watch on time, so one that lasts this much longer has gone silent. */
const SILENT_FACTOR = 4 / 3;
/** Nodes are large, and a page is parsed whole before most of it is dropped. */
const PAGE_SIZE = 50;
const MIN_BACKOFF_MS = 200;
const MAX_BACKOFF_MS = 3000;
/** A server that lists but will not watch would otherwise be asked for the whole list every few seconds. */
const MAX_REFUSED_BACKOFF_MS = 30_000;
const MAX_RETRY_AFTER_MS = 300_000;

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
  let backoffMs = MIN_BACKOFF_MS;

  async function list(): Promise<void> {
    const listed = new Map<string, T>();
    let version = '';
    for await (const page of api.pages(path, { limit: `${PAGE_SIZE}`, ...query })) {
      for (const object of page.items) listed.set(nameOf(object) ?? '', keep(object));
      // Later pages may come from a newer snapshot. A watch from the first one misses nothing.
      version ||= page.resourceVersion;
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
    const parameters = {
      resourceVersion: resourceVersion ?? '',
      allowWatchBookmarks: 'true',
      timeoutSeconds: `${watchSeconds}`,
    };
    const ended = new AbortController();
    const stop = (): void => ended.abort();
    const silence = setTimeout(stop, watchSeconds * SILENT_FACTOR * 1000);
    stopping.signal.addEventListener('abort', stop);
    try {
      for await (const { type, object } of api.watch(path, { ...query, ...parameters }, ended.signal))
        apply(type, object);
      confirmedAt = Date.now();
    } catch (error) {
      throw ended.signal.aborted ? new Error('the watch went silent') : error;
    } finally {
      clearTimeout(silence);
      stopping.signal.removeEventListener('abort', stop);
    }
  }

  /** Returns how long the server asked us to stay away. */
  function recover(error: Error): number {
    const isAnswer = error instanceof ApiError && error.status > 0;
    const wasWatchRefused = isAnswer && resourceVersion !== undefined;
    backoffMs = Math.min(backoffMs * 2, wasWatchRefused ? MAX_REFUSED_BACKOFF_MS : MAX_BACKOFF_MS);
    // Throttling leaves our version good. Anything else may be a restore of etcd, after which a watch from
    // that version would wait in silence for it to come round again.
    if (!hasStatus(error, 429)) resourceVersion = undefined;
    if (!stopping.signal.aborted) log.warn({ path, cause: error.message }, 'a watch broke; restarting it');
    return Math.min((isAnswer && error.details.retryAfterMs) || 0, MAX_RETRY_AFTER_MS);
  }

  async function supervise(): Promise<void> {
    while (!stopping.signal.aborted) {
      let retryAfterMs = 0;
      try {
        if (resourceVersion === undefined) await list().then(onChange);
        if (!stopping.signal.aborted) await watch();
        backoffMs = MIN_BACKOFF_MS;
      } catch (error) {
        retryAfterMs = recover(error as Error);
      }
      const pauseMs = retryAfterMs + backoffMs * (0.5 + Math.random() / 2);
      await sleep(pauseMs, undefined, { signal: stopping.signal }).catch(() => undefined);
    }
  }

  await list();
  void supervise();
  return { items: () => items, ageSeconds: () => (Date.now() - confirmedAt) / 1000, stop: () => stopping.abort() };
}
