import type { InsertObject } from 'kysely';
import type { Db } from './database.ts';
import type { Tables } from './schema.ts';

/** Keeps a statement well within both databases' limits on parameters. */
const ROWS_PER_STATEMENT = 500;

export function* slices<T>(all: readonly T[]): Generator<T[]> {
  for (let start = 0; start < all.length; start += ROWS_PER_STATEMENT)
    yield all.slice(start, start + ROWS_PER_STATEMENT);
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
