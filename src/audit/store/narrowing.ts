// The parts of a filter that facets do not hold: the object's name, and the webhooks that changed it.

import { sql } from 'kysely';
import type { Filter } from '../query/filter.ts';
import { allOf, type Condition, matchesAny } from './conditions.ts';
import type { Database, Db } from './database.ts';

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
  // Only the API server's log knows what became of a `generateName`.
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

async function webhookCondition({ db, has }: Database, webhooks: readonly string[]): Promise<Condition> {
  if (!has('writes')) return atPositions([]);
  const changed = matchesAny('webhook', webhooks);
  const listed = await positionsOf(
    db,
    sql`select position from usher_webhook_changes join usher_records on id = record_id where ${changed}`,
  );
  if (listed) return atPositions(listed);
  return sql`exists (select 1 from usher_webhook_changes where record_id = usher_records.id and ${changed})`;
}

/**
 * Its function returns undefined for a filter with neither part. The last answer is reused for the same question about
 * the same moment, as when the page is turned.
 */
export function createNarrower(database: Database): (filter: Filter) => Promise<Condition | undefined> {
  let last: { key: string; condition: Condition } | undefined;
  return async ({ name, webhook, upTo }) => {
    if (!name && !webhook) return undefined;
    const key = JSON.stringify([name, upTo]);
    // An import of the API server's log changes what a webhook matches, but not the moment.
    const reusable = upTo !== undefined && !webhook;
    if (reusable && last?.key === key) return last.condition;
    const condition = allOf(
      name && (await nameCondition(database.db, name)),
      webhook && (await webhookCondition(database, webhook)),
    );
    if (reusable) last = { key, condition };
    return condition;
  };
}
