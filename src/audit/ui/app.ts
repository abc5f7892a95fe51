import { pipeline } from 'node:stream/promises';
import express, { type Express, type NextFunction, type Request, type Response, Router } from 'express';
import { csvOf } from '../query/csv.ts';
import type { Filter } from '../query/filter.ts';
import type { PageAccess } from './access.ts';
import { overviewOf } from './overview.ts';
import { BadQuery, directionOf, filterOf, type Moment, momentOf } from './query.ts';
import { recordPage, shown, writePage } from './record-page.ts';
import { type VerifyingSource, verify } from './verification.ts';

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

export interface UiOptions extends VerifyingSource {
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

function signInRoutes(access: PageAccess): Router {
  return Router()
    .post('/key', (request, response) => {
      const key = access.redeem(bearerOf(request));
      if (key) response.json({ key });
      else fail(response, 401, 'This link has been used already, or is from an earlier run.');
    })
    .use((request, response, next) => {
      if (access.admits(bearerOf(request))) next();
      else fail(response, 401, 'This browser is not signed in.');
    });
}

function dataRoutes(page: VerifyingSource): Router {
  const { source } = page;

  async function now(): Promise<Moment> {
    await page.catchUp?.();
    return { time: Date.now(), position: await source.lastPosition() };
  }

  async function filterIn(request: Request): Promise<Filter> {
    const query = queryOf(request);
    return filterOf(query, momentOf(query) ?? (await now()), query.has('user') ? (await source.catalog()).user : []);
  }

  return Router()
    .get('/moment', async (_request, response) => {
      response.json(await now());
    })
    .get('/overview', async (request, response) => {
      response.json(await overviewOf(page, queryOf(request), await now()));
    })
    .get('/reconciliation', async (request, response) => {
      response.json((await source.reconcile(await filterIn(request))) ?? null);
    })
    .get('/verification', async (request, response) => {
      const abandoned = new AbortController();
      response.once('close', () => abandoned.abort());
      response.json(await verify(page, await filterIn(request), abandoned.signal));
    })
    .get('/writes', async (request, response) => {
      response.json(await writePage(source, await filterIn(request)));
    })
    .get('/records', async (request, response) => {
      response.json(await recordPage(source, await filterIn(request), directionOf(queryOf(request))));
    })
    .get('/records/:id', async ({ params }, response) => {
      await page.catchUp?.();
      const [entry, another] = await source.find(params.id.trim().toLowerCase());
      if (another) fail(response, 409, `The ids of several records start with ${params.id}. Give more of the id.`);
      else if (entry) response.json(shown(entry));
      else fail(response, 404, `No record in ${page.label} has an id that starts with ${params.id}.`);
    })
    .get('/records.csv', async (request, response) => {
      await pipeline(csvOf(source.entries(await filterIn(request))), response.type('text/csv'));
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
    .use('/api', signInRoutes(options.access), dataRoutes(options))
    .use(express.static(options.assets, { cacheControl: false }))
    .use((_request, response) => fail(response, 404, 'Not found.'))
    .use((error: Error, _request: Request, response: Response, _next: NextFunction) => {
      // An export that broke off must not look complete.
      if (response.headersSent) response.destroy();
      else if (error instanceof BadQuery || error instanceof URIError) fail(response, 400, error.message);
      else fail(response, 500, `Could not read ${options.label}: ${error.message.replaceAll('\n', '. ')}`);
    });
}
