// Finds records by their object's name. Only the API server's log knows what became of a `generateName`.

import { sql } from 'kysely';
import type { Filter } from '../query/filter.ts';
import { type Condition, matchesAny } from './conditions.ts';
import type { Db } from './database.ts';

/** Up to this many records are listed by position. More lie so densely that a walk in order of time soon finds a page. */
const MAX_LISTED = 5000;

/** Returns undefined if there are too many to list. */
async function positionsOf(db: Db, query: Condition): Promise<number[] | undefined> {
  const { rows } = await sql<{ position: number }>`${query} limit ${sql.lit(MAX_LISTED + 1)}`.execute(db);
  return rows.length > MAX_LISTED ? undefined : rows.map(({ position }) => position);
}

function atPositions(positions: readonly number[]): Condition {
  return sql`position in (${sql.raw(positions.join() || 'null')})`;
}

async function nameCondition(db: Db, names: readonly string[]): Promise<Condition> {
  const named = matchesAny('name', names);
  const renamed = await positionsOf(
    db,
    sql`select position from usher_api_requests as request join usher_records on id = record_id
      where ${matchesAny('request.name', names)} and usher_records.name != request.name`,
  );
  if (!renamed) return sql`(${named} or id in (select record_id from usher_api_requests where ${named}))`;
  // A pattern cannot be looked up, so it is tried once, on the index of names, and not again in each later query.
  const isPattern = names.some((name) => name.includes('*'));
  const listed = isPattern && (await positionsOf(db, sql`select position from usher_records where ${named}`));
  if (listed) return atPositions([...listed, ...renamed]);
  return renamed.length ? sql`(${named} or ${atPositions(renamed)})` : named;
}

/** The last answer is reused for the same names at the same moment, as when the page is turned. */
export function nameResolver(db: Db): (filter: Filter) => Promise<Condition | undefined> {
  let last: { key: string; condition: Condition } | undefined;
  return async ({ name, upTo }) => {
    if (!name) return undefined;
    const key = JSON.stringify([name, upTo]);
    if (upTo !== undefined && last?.key === key) return last.condition;
    const condition = await nameCondition(db, name);
    last = { key, condition };
    return condition;
  };
}
