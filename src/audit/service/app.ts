// The audit service's HTTP interface. A caller is checked before anything of its body is read.

import { createHash, timingSafeEqual } from 'node:crypto';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import express, { type Express, type NextFunction, type Request, type RequestHandler, type Response } from 'express';
import type { StoreSource } from '../store/store-source.ts';
import type { StoreStatus } from '../store/writer.ts';
import type { WriterThread } from '../store/writer-thread.ts';
import { answerLines, methodOf, parseArguments } from './answer.ts';
import type { ServiceKeys } from './keys.ts';
import type { ServiceMetrics } from './metrics.ts';
import { KEY_HEADER, MAX_BODY_BYTES, QUERY_PATH, RECORDS_PATH, STATUS_PATH } from './names.ts';

/** With the limits on a body and on a page of records, these bound the service's memory. */
const MAX_WRITES = 4;
const MAX_QUERIES = 8;
const HEARTBEAT_MS = 5000;
/** A caller that has stopped reading gives up its place after this. */
const STALLED_MS = 600_000;

export interface ServiceStatus extends StoreStatus {
  /** Safe to show. */
  store: string;
}

export interface ServiceParts {
  keys: ServiceKeys;
  label: string;
  writer: WriterThread;
  reader(): Promise<StoreSource>;
  metrics: ServiceMetrics;
}

/** `message` is where a Kubernetes client looks for the cause. */
function refuse(response: Response, status: number, message: string): void {
  response.status(status).json({ message });
}

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

function requireKey(key: string, name: string, metrics: ServiceMetrics): RequestHandler {
  return (request, response, next) => {
    if (timingSafeEqual(digest(request.get(KEY_HEADER) ?? ''), digest(key))) return next();
    metrics.unauthorized();
    refuse(response.set('connection', 'close'), 401, `this needs the audit service's ${name} in ${KEY_HEADER}`);
  };
}

/** Runs `limit` handlers at once. A place is kept until the work is over, even if its caller has gone. */
function atMost(limit: number, handle: (request: Request, response: Response) => Promise<void>): RequestHandler {
  let running = 0;
  return async (request, response) => {
    if (running >= limit) return refuse(response.set('retry-after', '1'), 429, 'the audit service is busy');
    running++;
    await handle(request, response).finally(() => running--);
  };
}

export function createServiceApp({ keys, label, writer, reader, metrics }: ServiceParts): Express {
  const parseBody = express.text({ type: () => true, limit: MAX_BODY_BYTES, inflate: false });

  async function addRecords(request: Request, response: Response): Promise<void> {
    const failure = await new Promise((resolve) => parseBody(request, response, resolve));
    if (failure) throw failure;
    const stored = await writer.add(request.body ?? '');
    metrics.stored(stored);
    response.json(stored);
  }

  async function query(request: Request, response: Response): Promise<void> {
    const args = parseArguments(request.query.args ?? '{}');
    if (!args) return refuse(response, 400, 'args must be a JSON object');
    const method = methodOf(await reader(), String(request.params.method));
    if (!method) return refuse(response, 404, 'the audit service does not know this query; upgrade it');
    response.type('application/x-ndjson').setTimeout(STALLED_MS).flushHeaders();
    const heartbeat = setInterval(
      () => !response.writableEnded && !response.writableNeedDrain && response.write('\n'),
      HEARTBEAT_MS,
    );
    const lines = Readable.from(
      answerLines(() => method(...args), label),
      { highWaterMark: 1 },
    );
    await pipeline(lines, response).finally(() => clearInterval(heartbeat));
  }

  return express()
    .disable('x-powered-by')
    .disable('etag')
    .post(RECORDS_PATH, requireKey(keys.write, 'write key', metrics), atMost(MAX_WRITES, addRecords))
    .use(requireKey(keys.read, 'read key', metrics))
    .get(STATUS_PATH, (_request, response) => {
      response.json({ ...writer.status(), store: label } satisfies ServiceStatus);
    })
    .get(`${QUERY_PATH}/:method`, atMost(MAX_QUERIES, query))
    .use((_request, response) => refuse(response, 404, 'the audit service has no such path'))
    .use((error: Error & { status?: number }, _request: Request, response: Response, _next: NextFunction) => {
      if (response.headersSent) response.destroy();
      else if (error.status === 413) refuse(response, 413, `a body may have ${MAX_BODY_BYTES} bytes at most`);
      else refuse(response, error.status ?? 503, error.message);
    });
}
