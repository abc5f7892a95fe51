import { sql } from 'kysely';
import { outcomesUnder } from '../query/facet.ts';
import type { Filter } from '../query/filter.ts';
import { type Counts, createTally } from '../query/tally.ts';
import { type Bucket, bucketsOf } from '../query/timeline.ts';
import { allOf, type Condition } from './conditions.ts';
import type { Db } from './database.ts';
import { EVENT_FACET } from './schema.ts';
import type { Selection } from './select.ts';

/** Bounds the size of one answer. */
const MAX_ROWS = 500_000;

/**
 * Calls `count` with the facet of each record from `start` up to `end`. GROUP BY would sort them, which takes SQLite
 * several times as long as handing over a list of small numbers.
 */
async function eachFacet(
  db: Db,
  { start, end, narrowing }: { start: number; end: number; narrowing: Condition },
  count: (facet: number) => void,
): Promise<void> {
  const divisible = end - start > 1;
  const { rows } = await sql<{ total: number; facets: string | null }>`
    select count(*) as total, string_agg(cast(facet as text), ',') as facets
    from (
      select facet from usher_records where ${allOf(sql`time >= ${start} and time < ${end}`, narrowing)}
      ${divisible ? sql`limit ${sql.lit(MAX_ROWS)}` : sql``}) as found`.execute(db);
  const { total = 0, facets } = rows[0] ?? {};
  if (total < MAX_ROWS || !divisible) {
    for (const facet of JSON.parse(`[${facets ?? ''}]`) as number[]) count(facet);
    return;
  }
  const middle = Math.floor((start + end) / 2);
  await eachFacet(db, { start, end: middle, narrowing }, count);
  await eachFacet(db, { start: middle, end, narrowing }, count);
}

/** The time of the earliest or the latest call. A clock can step back, so that need not be at either end of a run. */
export async function callTime(db: Db, order: 'asc' | 'desc'): Promise<number | undefined> {
  const calls = db.selectFrom('usher_records').select('time').where(sql<boolean>`facet + 0 > ${EVENT_FACET}`);
  return (await calls.orderBy('time', order).limit(sql.lit(1)).executeTakeFirst())?.time;
}

export async function countCalls(
  db: Db,
  filter: Filter,
  { facets, narrowing }: Selection,
): Promise<{ counts: Counts; timeline: Bucket[] }> {
  const cells = new Map(
    [...facets].map(([id, facet]) => [
      id,
      { facet, count: 0, outcome: outcomesUnder(filter, facet)[0] ?? facet.outcome },
    ]),
  );
  const [first, last] = [await callTime(db, 'asc'), await callTime(db, 'desc')];
  const timeline = first === undefined || last === undefined ? [] : bucketsOf(filter, first, last);
  for (const { start, end, outcomes } of timeline) {
    await eachFacet(db, { start, end, narrowing }, (id) => {
      const cell = cells.get(id);
      if (!cell) return;
      cell.count++;
      outcomes[cell.outcome]++;
    });
  }
  const tally = createTally(filter);
  for (const { facet, count } of cells.values()) if (count) tally.add(facet, count);
  return { counts: tally.counts(), timeline };
}
