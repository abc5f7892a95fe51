import type { AuditEntry } from '../query/entry.ts';
import type { Period } from '../query/time.ts';
import type { ApiRequest } from '../read/api-event.ts';
import { addRows, rowOf } from './add-rows.ts';
import type { Database } from './database.ts';
import { insertNew } from './insert.ts';
import { asKey, type Tables } from './schema.ts';
import type { Stored } from './stored.ts';

export function addRecords(database: Database, entries: readonly AuditEntry[]): Promise<Stored> {
  return addRows(database, entries.map(rowOf));
}

/** Returns the number of requests that the store did not have. */
export function addApiRequests({ write }: Database, requests: readonly ApiRequest[]): Promise<number> {
  const requestRow = (request: ApiRequest, recordId = ''): Tables['usher_api_requests'] => ({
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
    ...requestRow(request, request.recordIds[0]),
    bypassed: Number(request.failedOpen.length > 0),
  }));
  const further = requests.flatMap((request) => request.recordIds.slice(1).map((id) => requestRow(request, id)));
  return write(async (db) => {
    await insertNew(db, 'usher_api_requests', further);
    return insertNew(db, 'usher_api_requests', first);
  });
}

export async function addApiPeriod({ write }: Database, { first, last }: Period): Promise<void> {
  const row = { first_time: Date.parse(first), last_time: Date.parse(last) };
  await write((db) => insertNew(db, 'usher_api_periods', [row]));
}
