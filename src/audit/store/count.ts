import { sql } from 'kysely';
import type { Db } from './database.ts';
import { allOf, type Condition } from './select.ts';

/** Bounds the size of one answer. */
const MAX_ROWS = 500_000;

/**
 * Calls `count` with the facet of each record from `start` up to `end`. GROUP BY would sort them, which takes SQLite
 * several times as long as handing over a list of small numbers.
 */
export async function eachFacet(
  db: Db,
  { start, end, name }: { start: number; end: number; name?: Condition },
  count: (facet: number) => void,
): Promise<void> {
  const divisible = end - start > 1;
  const { rows } = await sql<{ total: number; facets: string | null }>`
    select count(*) as total, string_agg(cast(facet as text), ',') as facets
    from (
      select facet from usher_records where ${allOf(sql`time >= ${start} and time < ${end}`, name)}
      ${divisible ? sql`limit ${sql.lit(MAX_ROWS)}` : sql``}) as found`.execute(db);
  const { total = 0, facets } = rows[0] ?? {};
  if (total < MAX_ROWS || !divisible) {
    for (const facet of JSON.parse(`[${facets ?? ''}]`) as number[]) count(facet);
    return;
  }
  const middle = Math.floor((start + end) / 2);
  await eachFacet(db, { start, end: middle, name }, count);
  await eachFacet(db, { start: middle, end, name }, count);
}
