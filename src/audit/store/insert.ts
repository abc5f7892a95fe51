import { CompiledQuery, type InsertObject } from 'kysely';
import type { Database, Db } from './database.ts';
import type { Tables } from './schema.ts';

/** Keeps a statement well within both databases' limits on parameters. */
const ROWS_PER_STATEMENT = 512;

/** Each slice's length is a power of two, so that a few prepared statements serve any number of rows. */
export function* slices<T>(all: readonly T[]): Generator<T[]> {
  for (let [start, size] = [0, ROWS_PER_STATEMENT]; start < all.length; start += size) {
    while (start + size > all.length) size /= 2;
    yield all.slice(start, start + size);
  }
}

/** Returns the number of rows that were new. */
export async function insertNew<Table extends keyof Tables>(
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

/** Like `insertNew`, for one slice. It bypasses the query builder, which is slow with thousands of values. */
export async function insertValues(
  db: Db,
  { placeholder }: Database,
  { table, columns, rows }: { table: keyof Tables; columns: readonly string[]; rows: readonly unknown[][] },
): Promise<number> {
  let count = 0;
  const values = rows.map(() => `(${columns.map(() => placeholder(++count))})`);
  const text = `insert into ${table} (${columns}) values ${values} on conflict do nothing`;
  return Number((await db.executeQuery(CompiledQuery.raw(text, rows.flat()))).numAffectedRows);
}
