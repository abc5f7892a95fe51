import { createHash } from 'node:crypto';
import type { InsertObject } from 'kysely';
import { type AuditEntry, isCall } from '../query/entry.ts';
import { facetOf, objectName } from '../query/facet.ts';
import type { Period } from '../query/time.ts';
import type { ApiRequest } from '../read/api-event.ts';
import type { Database, Db } from './database.ts';
import { asKey, EVENT_FACET, type Tables } from './schema.ts';

/** Keeps a statement well within both databases' limits on parameters. */
const ROWS_PER_STATEMENT = 500;

function* slices<T>(all: readonly T[]): Generator<T[]> {
  for (let start = 0; start < all.length; start += ROWS_PER_STATEMENT)
    yield all.slice(start, start + ROWS_PER_STATEMENT);
}

/** Returns the number of rows that were new. */
async function insertNew<Table extends keyof Tables>(
  db: Db,
  table: Table,
  rows: readonly InsertObject<Tables, Table>[],
): Promise<number> {
  let added = 0;
  for (const slice of slices(rows)) {
    const insert = db.insertInto(table).values(slice);
    const result = await insert.onConflict((conflict) => conflict.doNothing()).executeTakeFirst();
    added += Number(result.numInsertedOrUpdatedRows ?? 0);
  }
  return added;
}

async function facetIds(db: Db, facets: readonly string[]): Promise<Map<string, number>> {
  const rows = facets.map((facet) => ({ facet, digest: createHash('sha256').update(facet).digest('base64') }));
  const known = new Map<string, number>();
  for (const slice of slices(rows.map(({ digest }) => digest))) {
    const found = await db.selectFrom('usher_facets').select(['id', 'digest']).where('digest', 'in', slice).execute();
    for (const { id, digest } of found) known.set(digest, id);
  }
  const highest = await db.selectFrom('usher_facets').select(db.fn.max<number>('id').as('id')).executeTakeFirst();
  let last = highest?.id ?? EVENT_FACET;
  const numbered = rows.map((row) => ({ ...row, id: known.get(row.digest) ?? ++last }));
  const fresh = numbered.filter(({ digest }) => !known.has(digest));
  await insertNew(db, 'usher_facets', fresh);
  return new Map(numbered.map(({ facet, id }) => [facet, id]));
}

/** Stores all of them or none. Returns the number that the store did not have. */
export function addRecords({ write }: Database, entries: readonly AuditEntry[]): Promise<number> {
  const facets = entries.map(({ record }) => (isCall(record) ? JSON.stringify(facetOf(record)) : ''));
  return write(async (db) => {
    const ids = await facetIds(db, [...new Set(facets)].filter(Boolean));
    const rows = entries.map(({ record, text }, index) => ({
      id: record.id,
      time: Date.parse(record.time),
      instance: asKey(record.instance),
      seq: record.seq,
      facet: ids.get(facets[index] ?? '') ?? EVENT_FACET,
      name: isCall(record) ? asKey(objectName(record)) : '',
      record: text,
    }));
    return insertNew(db, 'usher_records', rows);
  });
}

/** Returns the number of requests that the store did not have. */
export function addApiRequests({ write }: Database, requests: readonly ApiRequest[]): Promise<number> {
  const rowOf = (request: ApiRequest, recordId = ''): Tables['usher_api_requests'] => ({
    audit_id: asKey(request.auditId),
    record_id: asKey(recordId).slice(0, 64),
    time: Date.parse(request.time),
    end_time: Date.parse(request.endTime),
    username: asKey(request.user),
    namespace: asKey(request.namespace),
    name: asKey(request.name),
    stored: Number(request.stored),
    bypassed: 0,
    request: JSON.stringify(request),
  });
  // Only a request's first row is marked and counted, so that one with two records is one request.
  const first = requests.map((request) => ({
    ...rowOf(request, request.recordIds[0]),
    bypassed: Number(request.failedOpen.length > 0),
  }));
  const further = requests.flatMap((request) => request.recordIds.slice(1).map((id) => rowOf(request, id)));
  return write(async (db) => {
    await insertNew(db, 'usher_api_requests', further);
    return insertNew(db, 'usher_api_requests', first);
  });
}

export async function addApiPeriod({ write }: Database, { first, last }: Period): Promise<void> {
  const row = { first_time: Date.parse(first), last_time: Date.parse(last) };
  await write((db) => insertNew(db, 'usher_api_periods', [row]));
}
