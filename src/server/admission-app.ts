import express, { type Express, type NextFunction, type Request, type Response } from 'express';
import type { Logger } from 'pino';
import { admit } from '../admission/engine.ts';
import { responseText } from '../admission/response.ts';
import { admissionRecord } from '../audit/record.ts';
import type { Trail } from '../audit/trail.ts';
import type { ClusterState } from '../kube/cluster-state.ts';
import { MalformedReview, readReview } from '../kube/review.ts';
import type { PolicySet } from '../policy/compile.ts';
import type { Phase } from '../policy/rule.ts';
import { PHASES } from '../policy/rule.ts';
import { TIMEOUT_SECONDS } from '../policy/webhook-entries.ts';
import { createBodyReader } from './body.ts';
import { HttpError } from './http-error.ts';
import type { Metrics } from './metrics.ts';

/** The longest timeout that a webhook configuration may have. */
const MAX_TIMEOUT_SECONDS = 30;

export interface AdmissionAppOptions {
  cluster: ClusterState;
  policies(): PolicySet;
  /** Whether the last segment of a path, absent in a bare `/mutate`, may be answered. */
  acceptsToken(token: string | undefined): boolean | Promise<boolean>;
  trail: Trail;
  metrics: Metrics;
  log: Logger;
}

interface Answer {
  text: string;
  /** Absent when there is nothing to record. */
  recorded?: Promise<void>;
}

/** The API server says how long it will wait, in whole seconds. */
function timeoutMsOf(url: string): number {
  const seconds = Number(/[?&]timeout=(\d+)s(&|$)/.exec(url)?.[1]) || TIMEOUT_SECONDS;
  return Math.min(seconds, MAX_TIMEOUT_SECONDS) * 1000;
}

function send(response: Response, status: number, type: string, text: string): void {
  response.writeHead(status, { 'content-type': type, 'content-length': Buffer.byteLength(text) }).end(text);
}

/** Only the frames: an error's message may quote the object. */
function traceOf(error: unknown): string {
  if (!(error instanceof Error)) return typeof error;
  return [error.name, ...(error.stack ?? '').split('\n').filter((line) => /^\s+at /.test(line))].join('\n');
}

export function createAdmissionApp(options: AdmissionAppOptions): Express {
  const { cluster, trail, metrics, log } = options;
  const readBody = createBodyReader();
  let expected = options.policies();
  metrics.expect(expected);
  const notFound = new HttpError(404, 'not found');

  async function decide(phase: Phase, incoming: Request, response: Response): Promise<Answer> {
    const request = readReview(await readBody(incoming, response));
    const policies = options.policies();
    if (policies !== expected) metrics.expect(policies);
    expected = policies;
    const decision = await admit(phase, request, { policies, cluster, timeoutMs: timeoutMsOf(incoming.url) });
    for (const { rule, error } of decision.crashes) log.error({ rule, trace: traceOf(error) }, 'a rule crashed');

    const call = { phase, request, decision, clusterVersion: cluster.version().text };
    const record = decision.outcome && admissionRecord(trail.stamp(policies.hash), call);
    const recorded = record && trail.write(record);
    metrics.decided(call, policies);
    return { text: responseText(request.uid, decision, record?.id), recorded };
  }

  async function answer(phase: Phase, incoming: Request<{ token?: string }>, response: Response): Promise<void> {
    const started = performance.now();
    if (!(await options.acceptsToken(incoming.params.token))) throw notFound;
    // Only text waits for the record. A parsed review that waited would outlive the young heap, and swell the old.
    const { text, recorded } = await decide(phase, incoming, response);
    await recorded;
    send(response, 200, 'application/json', text);
    metrics.answered(phase, (performance.now() - started) / 1000);
  }

  function asHttpError(error: unknown): HttpError {
    if (error instanceof HttpError) return error;
    if (error instanceof MalformedReview) return new HttpError(400, error.message);
    // The router could not decode the path.
    if (error instanceof URIError) return notFound;
    log.error({ trace: traceOf(error) }, 'a request failed');
    return new HttpError(500, 'internal error');
  }

  const app = express().disable('x-powered-by').disable('etag');
  for (const phase of PHASES) app.post(`/${phase}{/:token}`, (incoming, response) => answer(phase, incoming, response));
  app.use((_incoming, _response, next) => next(notFound));
  app.use((error: unknown, _incoming: Request, response: Response, _next: NextFunction) => {
    const { status, message } = asHttpError(error);
    metrics.rejected(status);
    send(response, status, 'text/plain; charset=utf-8', `${message}\n`);
  });
  return app;
}
