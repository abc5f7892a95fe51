// Compares our records with the API server's own audit log.

import { type RawBuilder, sql } from 'kysely';
import type { Filter } from '../query/filter.ts';
import type { Excerpt, Reconciliation } from '../query/source.ts';
import { isoTime, type Period } from '../query/time.ts';
import type { ApiRequest } from '../read/api-event.ts';
import type { AdmissionRecord } from '../record.ts';
import { allOf, type Condition, within } from './conditions.ts';
import type { Database, Db } from './database.ts';
import { expiredBefore } from './expired.ts';
import { asKey, EVENT_FACET } from './schema.ts';
import { readPage } from './select.ts';

const MAX_LISTED = 100;
const PAGE = 1000;
/** How far the API server's clock may be from ours. */
export const SKEW_MS = 2000;
/** The API server ends a write after a minute. */
const MAX_REQUEST_MS = 60_000;

async function requestsWhere(db: Db, where: Condition): Promise<Excerpt<ApiRequest>> {
  const { rows } = await sql<{ request: string; total: number }>`
    select request, (select count(*) from usher_api_requests where ${where}) as total
    from usher_api_requests where ${where} order by time desc limit ${sql.lit(MAX_LISTED)}`.execute(db);
  return { total: rows[0]?.total ?? 0, latest: rows.map(({ request }) => JSON.parse(request)) };
}

/**
 * One request calls a hook again after another webhook's change or a conflict, but the API server keeps only the first
 * id. Such a record belongs to the request for that object, by that user, that was under way and that reached us.
 */
async function isRepeatedCall(db: Db, record: AdmissionRecord): Promise<boolean> {
  const time = Date.parse(record.time);
  const { rows } = await sql`
    select 1 from usher_api_requests
    where time between ${time - MAX_REQUEST_MS} and ${time + SKEW_MS} and end_time >= ${time - SKEW_MS}
    and username = ${asKey(record.user.username)} and namespace = ${asKey(record.namespace)} and record_id != ''
    and ${record.name ? sql`name = ${asKey(record.name)}` : sql`1 = 1`} limit 1`.execute(db);
  return rows.length > 0;
}

async function unaccounted(database: Database, filter: Filter): Promise<Excerpt<AdmissionRecord>> {
  const where = allOf(
    within('time', filter),
    sql`facet + 0 > ${EVENT_FACET}`,
    sql`exists (select 1 from usher_api_periods where usher_records.time between first_time and last_time)`,
    sql`not exists (select 1 from usher_api_requests where record_id = usher_records.id)`,
  );
  const found: Excerpt<AdmissionRecord> = { total: 0, latest: [] };
  let page = await readPage(database, where, { order: 'desc', limit: PAGE });
  while (page.length) {
    for (const record of page.map((entry) => entry.record as AdmissionRecord)) {
      if (!(await isRepeatedCall(database.db, record)) && ++found.total <= MAX_LISTED) found.latest.push(record);
    }
    page = await readPage(database, where, { order: 'desc', limit: PAGE, after: page.at(-1)?.cursor });
  }
  return found;
}

/** Returns undefined if no API server log has been imported. */
export async function apiLogPeriod(db: Db): Promise<Period | undefined> {
  const { rows } = await sql<{ first: number | null; last: number }>`
    select min(first_time) as first, max(last_time) as last from usher_api_periods`.execute(db);
  const { first = null, last = 0 } = rows[0] ?? {};
  return first === null ? undefined : { first: isoTime(first), last: isoTime(last) };
}

/** Of the filter, only the period applies. Returns undefined if no API server log has been imported. */
export async function reconcile(database: Database, filter: Filter): Promise<Reconciliation | undefined> {
  const { db } = database;
  const covers = await apiLogPeriod(db);
  if (!covers) return undefined;
  const [first, last] = [Date.parse(covers.first), Date.parse(covers.last)];
  const expired = await expiredBefore(database);
  // Retention can take a request and leave the record that was made a moment later.
  const since = Math.max(filter.since ?? first, expired === undefined ? first : expired + MAX_REQUEST_MS);
  const period = { since, until: Math.min(filter.until ?? last + 1, last + 1) };
  const requests = (where: RawBuilder<unknown>): Promise<Excerpt<ApiRequest>> =>
    requestsWhere(db, allOf(within('time', period), sql`${where}`));
  return {
    covers,
    bypassed: await requests(sql`bypassed = 1 and stored = 1`),
    unrecorded: await requests(
      sql`record_id != '' and not exists (select 1 from usher_records where id = usher_api_requests.record_id)`,
    ),
    unaccounted: await unaccounted(database, period),
  };
}
