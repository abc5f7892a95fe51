// Raw JSON over the client library's credentials. Its typed clients drop unknown fields and open a connection a call.

import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Watch } from '@kubernetes/client-node/dist/watch.js';
import { type Json, type JsonObject, listAt, textAt } from '../kube/json.ts';
import type { Resource } from '../kube/kinds.ts';
import type { Credentials } from './kubeconfig.ts';

const MAX_CONNECTIONS = 8;
const DEFAULT_TIMEOUT_MS = 15_000;
const PAGE_SIZE = 500;

export type Query = Readonly<Record<string, string>>;

export interface CallOptions {
  query?: Query;
  body?: Json;
  /** Default: JSON. A PATCH names its kind of patch here. */
  contentType?: string;
  /** Default: JSON. A read of metadata alone names that form here. */
  accept?: string;
  headers?: Readonly<Record<string, string>>;
  timeoutMs?: number;
}

/** `status` is the HTTP status, or 0 when there was no answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

export interface Api {
  server: string;
  /** Waits out throttling while there is time. Rejects with an `ApiError`. */
  call(method: string, path: string, options?: CallOptions): Promise<JsonObject>;
  /** A GET that gives nothing for a 404. */
  find(path: string, options?: CallOptions): Promise<JsonObject | undefined>;
  /** A list, a page at a time. */
  pages(path: string, query?: Query): AsyncGenerator<{ items: JsonObject[]; resourceVersion: string }>;
  /** The body of a GET as it arrives, such as a pod's log. Only its start is timed. */
  stream(path: string, query?: Query, options?: Pick<CallOptions, 'headers' | 'timeoutMs'>): Promise<IncomingMessage>;
  watch: Watch['watch'];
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

async function failureOf(response: IncomingMessage): Promise<ApiError> {
  const body = await text(response);
  const isJson = response.headers['content-type']?.startsWith('application/json');
  const message = isJson ? textAt(JSON.parse(body), ['message']) : undefined;
  return new ApiError(response.statusCode ?? 0, message ?? `${response.statusCode} ${response.statusMessage}`);
}

export function connect(credentials: Credentials): Api {
  const { server: address = '', proxyUrl } = credentials.getCurrentCluster() ?? {};
  const server = address.replace(/\/+$/, '');
  const transport = server.startsWith('http:') ? http : https;
  const pool = new transport.Agent({ keepAlive: true, maxSockets: MAX_CONNECTIONS });
  const watcher = new Watch(credentials);
  /** The last Date header, less the monotonic clock when it came. */
  let clockOffset: number | undefined;

  async function send(
    method: string,
    path: string,
    options: CallOptions,
    signal: AbortSignal,
  ): Promise<IncomingMessage> {
    const { query, body, contentType = 'application/json', accept = 'application/json, */*' } = options;
    const payload = body === undefined ? '' : JSON.stringify(body);
    const headers = {
      accept,
      'content-type': contentType,
      // Node works this out for a POST, but would send the body of a DELETE without it.
      'content-length': Buffer.byteLength(payload),
      'user-agent': 'kube-usher',
      ...options.headers,
    };
    const settings: https.RequestOptions = { method, headers, signal };
    await credentials.applyToHTTPSOptions(settings);
    const url = `${server}${path}${query ? `?${new URLSearchParams(query)}` : ''}`;
    const request = transport.request(url, proxyUrl ? settings : { ...settings, agent: pool });
    // A request that is aborted while it waits for a connection reports that only once it gets one.
    request.on('error', () => undefined).end(payload);
    try {
      const [response] = (await once(request, 'response', { signal })) as [IncomingMessage];
      return response;
    } catch (error) {
      const closedWhileIdle = request.reusedSocket && (error as NodeJS.ErrnoException).code === 'ECONNRESET';
      if (closedWhileIdle) return send(method, path, options, signal);
      throw error;
    }
  }

  async function succeed(
    method: string,
    path: string,
    options: CallOptions,
    signal: AbortSignal,
  ): Promise<IncomingMessage> {
    for (;;) {
      const response = await send(method, path, options, signal);
      clockOffset = Date.parse(`${response.headers.date}`) - performance.now() || clockOffset;
      if ((response.statusCode ?? 0) < 300) return response;
      const failure = await failureOf(response);
      if (failure.status !== 429) throw failure;
      await sleep((Number(response.headers['retry-after']) || 1) * 1000, undefined, { signal }).catch(() => {
        throw failure;
      });
    }
  }

  async function timed<T>(timeoutMs: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const controller = new AbortController();
    const timer = setTimeout(() => controller.abort(), timeoutMs);
    try {
      return await work(controller.signal);
    } catch (error) {
      if (error instanceof ApiError) throw error;
      const { message, code } = error as NodeJS.ErrnoException;
      const cause = controller.signal.aborted ? `no answer in ${Math.round(timeoutMs)} ms` : message || code;
      throw new ApiError(0, `cannot reach the API server at ${server}: ${cause}`);
    } finally {
      clearTimeout(timer);
    }
  }

  const call: Api['call'] = (method, path, options = {}) =>
    timed(options.timeoutMs ?? DEFAULT_TIMEOUT_MS, async (signal) =>
      JSON.parse(await text(await succeed(method, path, options, signal))),
    );

  return {
    server,
    call,
    find: (path, options) =>
      call('GET', path, options).catch((error) => {
        if (hasStatus(error, 404)) return undefined;
        throw error;
      }),
    async *pages(path, query) {
      let next: string | undefined = '';
      while (next !== undefined) {
        const page: JsonObject = await call('GET', path, {
          query: { limit: `${PAGE_SIZE}`, ...query, continue: next },
        });
        next = textAt(page, ['metadata', 'continue']);
        const resourceVersion = textAt(page, ['metadata', 'resourceVersion']) ?? '';
        yield { items: listAt(page, ['items']) as JsonObject[], resourceVersion };
      }
    },
    stream: (path, query, options) =>
      timed(options?.timeoutMs ?? DEFAULT_TIMEOUT_MS, (signal) => succeed('GET', path, { ...options, query }, signal)),
    watch: (...watchArguments) => watcher.watch(...watchArguments),
    serverTime: () => clockOffset && clockOffset + performance.now(),
    close: () => pool.destroy(),
  };
}
