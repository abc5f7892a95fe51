import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { Filter } from '../../src/audit/query/filter.ts';
import type { AuditSource } from '../../src/audit/query/source.ts';
import type { AuditRecord } from '../../src/audit/record.ts';
import { openDatabase } from '../../src/audit/store/database.ts';
import { type Purpose, parseLocation } from '../../src/audit/store/location.ts';
import { scratch } from '../harness/paths.ts';
import { hasPostgres, usePostgres } from './postgres.ts';

/** Each database, with a way to name a store that does not exist yet. */
export function useDatabases(): [string, () => Promise<string>][] {
  const { newDatabase } = usePostgres();
  const sqlite = async () => join(scratch(), 'an audit?#%.db');
  return hasPostgres
    ? [
        ['SQLite', sqlite],
        ['PostgreSQL', newDatabase],
      ]
    : [['SQLite', sqlite]];
}

export async function open(store: string, purpose: Purpose = 'import') {
  const database = await openDatabase(parseLocation(store), purpose);
  onTestFinished(database.close);
  return database;
}

export function entriesOf(records: readonly AuditRecord[]) {
  return records.map((record) => ({ record, text: JSON.stringify(record) }));
}

export async function listed(source: AuditSource, filter: Filter = {}) {
  const records: AuditRecord[] = [];
  for await (const batch of source.entries(filter)) records.push(...batch.map(({ record }) => record));
  return records;
}
