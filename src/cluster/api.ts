// Raw JSON over the client library's credentials. Its typed clients drop unknown fields and open a connection a call.

import type { IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import { addAbortSignal } from 'node:stream';
import { text } from 'node:stream/consumers';
import { type JsonObject, listAt, textAt } from '../kube/json.ts';
import type { Resource } from '../kube/kinds.ts';
import { hasStatus, statusError } from './api-error.ts';
import type { Credentials } from './credentials.ts';
import { type CallOptions, createRequests, type Query } from './request.ts';

export { ApiError, hasStatus } from './api-error.ts';
export type { CallOptions, Query } from './request.ts';

const PAGE_SIZE = 500;

export interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: JsonObject;
}

export interface Api {
  server: string;
  /** Waits out throttling and brief outages while there is time. Rejects with an `ApiError`. */
  call(method: string, path: string, options?: CallOptions): Promise<JsonObject>;
  /** A GET that returns undefined for a 404. */
  find(path: string, options?: CallOptions): Promise<JsonObject | undefined>;
  /** A list, a page at a time. If its snapshot expires meanwhile, the rest comes from a newer one. */
  pages(path: string, query?: Query): AsyncGenerator<{ items: JsonObject[]; resourceVersion: string }>;
  /** The body of a GET as it arrives, such as a pod's log. Only its start is timed. */
  stream(path: string, query?: Query, options?: Pick<CallOptions, 'headers' | 'timeoutMs'>): Promise<IncomingMessage>;
  /** Ends when the server ends the watch. Throws if it is refused, breaks or is aborted, and is never retried. */
  watch(path: string, query: Query, signal: AbortSignal): AsyncGenerator<WatchEvent>;
  /** The API server's clock in epoch milliseconds, to about a second. Undefined until it has answered once. */
  serverTime(): number | undefined;
  close(): void;
}

/** The API server's own test of a name. Any other would address something else. */
export function isPathSegment(name: string): boolean {
  return name !== '.' && name !== '..' && !/[/%]/.test(name) && name.length <= 253;
}

export function resourcePath(
  { group, version, plural }: Omit<Resource, 'kind' | 'namespaced'>,
  where: { namespace?: string; name?: string } = {},
): string {
  const namespace = where.namespace ? `/namespaces/${encodeURIComponent(where.namespace)}` : '';
  const name = where.name ? `/${encodeURIComponent(where.name)}` : '';
  return `${group ? `/apis/${group}` : '/api'}/${version}${namespace}/${plural}${name}`;
}

export function connect(credentials: Credentials): Api {
  const { attempt, withRetries, serverTime, close } = createRequests(credentials);
  const call: Api['call'] = (method, path, options) =>
    withRetries({ ...options, method, path }, async (response) => JSON.parse(await text(response)));

  function readPage(path: string, query: Query): Promise<JsonObject> {
    return call('GET', path, { query }).catch((error) => {
      if (!hasStatus(error, 410) || !error.details.continueToken) throw error;
      return call('GET', path, { query: { ...query, continue: error.details.continueToken } });
    });
  }

  return {
    server: credentials.server,
    call,
    find: (path, options) =>
      call('GET', path, options).catch((error) => {
        if (hasStatus(error, 404)) return undefined;
        throw error;
      }),
    async *pages(path, query) {
      let next: string | undefined = '';
      while (next !== undefined) {
        const page: JsonObject = await readPage(path, { limit: `${PAGE_SIZE}`, ...query, continue: next });
        next = textAt(page, ['metadata', 'continue']);
        const resourceVersion = textAt(page, ['metadata', 'resourceVersion']) ?? '';
        yield { items: listAt(page, ['items']) as JsonObject[], resourceVersion };
      }
    },
    stream: (path, query, options) =>
      withRetries({ ...options, method: 'GET', path, query, isStream: true }, (response) => response),
    async *watch(path, query, signal) {
      const request = { method: 'GET', path, query: { ...query, watch: 'true' }, isStream: true };
      const response = await attempt(request, (started) => started);
      try {
        for await (const line of createInterface({ input: addAbortSignal(signal, response) })) {
          const event = JSON.parse(line);
          if (event.type === 'ERROR') throw statusError(event.object.code, event.object);
          yield event;
        }
      } finally {
        response.on('error', () => undefined).destroy();
      }
    },
    serverTime,
    close,
  };
}
