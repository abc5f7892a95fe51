import { pipeline } from 'node:stream/promises';
import express, { type Express, type NextFunction, type Request, type Response, Router } from 'express';
import { csvOf } from '../query/csv.ts';
import { shortfalls } from '../query/format.ts';
import type { StoreSource } from '../store/store-source.ts';
import type { PageAccess } from './access.ts';
import { type OverviewAnswer, recordPage, shown } from './answers.ts';
import { BadQuery, directionOf, filterOf } from './query.ts';

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'cache-control': 'no-store',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};
/** Stops DNS rebinding. Any port is accepted, since a tunnel may change it. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost)(:\d+)?$/;

export interface UiSource {
  source: StoreSource;
  label: string;
  /** What was wrong with the logs. */
  remarks: string[];
  /** Whether new records keep arriving. */
  live: boolean;
}

export interface UiOptions extends UiSource {
  access: PageAccess;
  /** The folder of the built page. */
  assets: string;
}

function fail(response: Response, status: number, error: string): void {
  response.status(status).json({ error });
}

function bearerOf(request: Request): string {
  return request.headers.authorization?.replace(/^Bearer /, '') ?? '';
}

function queryOf(request: Request): URLSearchParams {
  return new URL(request.url, 'http://localhost').searchParams;
}

function apiRoutes({ source, label, remarks, live, access }: UiOptions): Router {
  return Router()
    .post('/key', (request, response) => {
      const key = access.redeem(bearerOf(request));
      if (key) response.json({ key });
      else fail(response, 401, 'This link has been used already, or is from an earlier run.');
    })
    .use((request, response, next) => {
      if (access.admits(bearerOf(request))) next();
      else fail(response, 401, 'This browser has not been let in.');
    })
    .get('/overview', async (request, response) => {
      const filter = filterOf(queryOf(request));
      const stats = await source.stats(filter);
      response.json({
        ...stats,
        label,
        remarks: [...remarks, ...shortfalls(stats, filter, live)],
      } satisfies OverviewAnswer);
    })
    .get('/reconciliation', async (request, response) => {
      response.json((await source.reconcile(filterOf(queryOf(request)))) ?? null);
    })
    .get('/records', async (request, response) => {
      response.json(await recordPage(source, filterOf(queryOf(request)), directionOf(queryOf(request))));
    })
    .get('/records/:id', async ({ params }, response) => {
      const entry = (await source.find(params.id)).find(({ record }) => record.id === params.id);
      if (entry) response.json(shown(entry));
      else fail(response, 404, 'The source has no record with this id.');
    })
    .get('/records.csv', async (request, response) => {
      const filter = filterOf(queryOf(request));
      await pipeline(csvOf(source.entries(filter)), response.type('text/csv'));
    });
}

export function createUiApp(options: UiOptions): Express {
  return express()
    .disable('x-powered-by')
    .disable('etag')
    .use((request, response, next) => {
      response.set(HEADERS);
      if (LOOPBACK_HOST.test(request.headers.host ?? '')) next();
      else fail(response, 403, 'This page is served only as 127.0.0.1 or localhost.');
    })
    .use('/api', apiRoutes(options))
    .use(express.static(options.assets, { cacheControl: false }))
    .use((_request, response) => fail(response, 404, 'Not found.'))
    .use((error: Error, _request: Request, response: Response, _next: NextFunction) => {
      // An export that broke off must not look complete.
      if (response.headersSent) response.destroy();
      else if (error instanceof BadQuery || error instanceof URIError) fail(response, 400, error.message);
      else fail(response, 500, `${options.label} could not be read: ${error.message}`);
    });
}
