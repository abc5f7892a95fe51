// One API request from start to end: its credentials, its time limit, its retries and the wording of its failure.

import { once, setMaxListeners } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Json } from '../kube/json.ts';
import { ApiError, statusError } from './api-error.ts';
import type { Credentials } from './credentials.ts';
import { createTransport } from './transport.ts';

const ATTEMPT_MS = 15_000;
/** How long a call with no `timeoutMs` goes on retrying. */
const PATIENCE_MS = 90_000;
/** The pauses before a read is tried again, when the server names none. */
const BACKOFF_MS = [250, 500, 1000, 2000];
const UNAVAILABLE = [502, 503, 504];

export type Query = Readonly<Record<string, string>>;

export interface CallOptions {
  query?: Query;
  body?: Json;
  /** Default: JSON. A PATCH names its kind of patch here. */
  contentType?: string;
  /** Default: JSON. A read of metadata alone names that form here. */
  accept?: string;
  headers?: Readonly<Record<string, string>>;
  /** For the whole call. Without it, each attempt has 15 s, and a person has any time they need to log in. */
  timeoutMs?: number;
}

export interface ApiCall extends CallOptions {
  method: string;
  path: string;
  /** Only the start of a stream is timed. */
  isStream?: boolean;
}

type Reader<T> = (response: IncomingMessage) => T | Promise<T>;

export interface Requests {
  attempt<T>(request: ApiCall, read: Reader<T>): Promise<T>;
  withRetries<T>(request: ApiCall, read: Reader<T>): Promise<T>;
  serverTime(): number | undefined;
  close(): void;
}

async function failureOf(response: IncomingMessage, server: string): Promise<ApiError> {
  const { statusCode = 0, statusMessage, headers } = response;
  const body = await text(response);
  if (statusCode === 401) return new ApiError(401, `the API server at ${server} does not accept our credentials`);
  const isJson = body && headers['content-type']?.startsWith('application/json');
  const status = { message: `${statusCode} ${statusMessage}`, ...(isJson && JSON.parse(body)) };
  return statusError(statusCode, status, headers['retry-after']);
}

/** Returns undefined if the request must not be sent again. A write is repeated only when the server says so. */
function retryPauseMs({ status, details }: ApiError, method: string, retries: number): number | undefined {
  if (status === 429) return details.retryAfterMs ?? 1000;
  if (retries >= BACKOFF_MS.length) return undefined;
  if (status >= 500 && details.retryAfterMs) return details.retryAfterMs;
  const isPassing = UNAVAILABLE.includes(status) || details.code === 'ECONNRESET';
  return isPassing && method === 'GET' ? BACKOFF_MS[retries] : undefined;
}

function headersOf(request: ApiCall, payload: Buffer): RequestOptions['headers'] {
  return {
    accept: request.accept ?? 'application/json, */*',
    'content-type': request.contentType ?? 'application/json',
    // Node works this out for a POST, but would send the body of a DELETE without it.
    'content-length': payload.length,
    'user-agent': 'kube-usher',
    ...request.headers,
  };
}

export function createRequests(credentials: Credentials): Requests {
  const { server, proxy } = credentials;
  const route = proxy ? `${server} through the proxy ${proxy.url.host}` : server;
  const transport = createTransport(credentials);
  const closing = new AbortController();
  // Every request that waits for its next try listens here.
  setMaxListeners(0, closing.signal);
  /** The last Date header, less the monotonic clock when it came. */
  let clockOffset: number | undefined;

  function authenticate(signal: AbortSignal): Promise<RequestOptions> {
    const timedOut = once(signal, 'abort').then(() => Promise.reject(new Error('none came in time')));
    return Promise.race([credentials.requestOptions(), timedOut]).catch(({ message }) => {
      throw new ApiError(0, `cannot get credentials for ${server}: ${message}`);
    });
  }

  async function send(request: ApiCall, identity: RequestOptions, signal: AbortSignal): Promise<IncomingMessage> {
    const { method, path, query, body, isStream = false } = request;
    const payload = Buffer.from(body === undefined ? '' : JSON.stringify(body));
    const response = await transport.send({
      path: query ? `${path}?${new URLSearchParams(query)}` : path,
      options: { ...identity, method, signal, headers: { ...headersOf(request, payload), ...identity.headers } },
      payload,
      isStream,
    });
    clockOffset = Date.parse(`${response.headers.date}`) - performance.now() || clockOffset;
    if (response.statusCode === 401) credentials.invalidate?.();
    if ((response.statusCode ?? 0) >= 300) throw await failureOf(response, server);
    return response;
  }

  async function attempt<T>(request: ApiCall, read: Reader<T>): Promise<T> {
    const { timeoutMs = ATTEMPT_MS } = request;
    const controller = new AbortController();
    const startTimer = (): NodeJS.Timeout => setTimeout(() => controller.abort(), timeoutMs);
    let timer = request.timeoutMs === undefined ? undefined : startTimer();
    try {
      const identity = await authenticate(controller.signal);
      timer ??= startTimer();
      return await read(await send(request, identity, controller.signal));
    } catch (error) {
      if (error instanceof ApiError) throw error;
      const { message, code } = error as NodeJS.ErrnoException;
      const unreachable = `cannot reach the API server at ${route}`;
      if (!controller.signal.aborted) throw new ApiError(0, `${unreachable}: ${message || code}`, { code });
      throw new ApiError(0, `${unreachable}: no answer in ${Math.round(timeoutMs)} ms`);
    } finally {
      clearTimeout(timer);
    }
  }

  async function withRetries<T>(request: ApiCall, read: Reader<T>): Promise<T> {
    const { signal } = closing;
    const deadline = performance.now() + (request.timeoutMs ?? PATIENCE_MS);
    for (let retries = 0; ; retries++) {
      try {
        return await attempt({ ...request, timeoutMs: request.timeoutMs && deadline - performance.now() }, read);
      } catch (error) {
        const pauseMs = retryPauseMs(error as ApiError, request.method, retries);
        if (pauseMs === undefined || performance.now() + pauseMs >= deadline) throw error;
        await sleep(pauseMs, undefined, { signal }).catch(() => Promise.reject(error));
      }
    }
  }

  return {
    attempt,
    withRetries,
    serverTime: () => clockOffset && clockOffset + performance.now(),
    close() {
      closing.abort();
      transport.close();
    },
  };
}
