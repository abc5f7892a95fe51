import { type ApiRequest, concernsUs } from '../read/api-event.ts';
import type { Database } from '../store/database.ts';
import { insertNew } from '../store/insert.ts';
import { asKey } from '../store/schema.ts';
import { addApiRequests } from '../store/write.ts';
import type { WriteTables } from './tables.ts';

function writeRow(request: ApiRequest): WriteTables['usher_api_writes'] {
  return {
    time: Date.parse(request.time),
    audit_id: asKey(request.auditId),
    resource: asKey(request.resource.split('/')[0]),
    name: asKey(request.name),
    request: JSON.stringify(request),
  };
}

function changeRows({ time, auditId, recordIds, webhooks = [] }: ApiRequest): WriteTables['usher_webhook_changes'][] {
  const key = { time: Date.parse(time), audit_id: asKey(auditId) };
  const ids = recordIds.length ? recordIds : [''];
  return webhooks
    .filter(({ changed }) => changed)
    .flatMap(({ name }) => ids.map((id) => ({ ...key, webhook: asKey(name), record_id: asKey(id).slice(0, 64) })));
}

/** Returns the number of writes that the store did not have. */
export async function addApiWrites(database: Database, requests: readonly ApiRequest[]): Promise<number> {
  await addApiRequests(database, requests.filter(concernsUs));
  return database.write(async (db) => {
    await insertNew(db, 'usher_webhook_changes', requests.flatMap(changeRows));
    return insertNew(db, 'usher_api_writes', requests.map(writeRow));
  });
}
