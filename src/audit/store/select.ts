// Turns a filter into SQL. Which facets match is decided by the same code that filters a file.

import { type RawBuilder, type SqlBool, sql } from 'kysely';
import type { AuditEntry } from '../query/entry.ts';
import { type Facet, facetMatcher } from '../query/facet.ts';
import type { Filter } from '../query/filter.ts';
import { allOf, type Condition, rowLimit, storedBy, within } from './conditions.ts';
import type { Database, Db } from './database.ts';
import { createNarrower } from './narrowing.ts';
import { EVENT_FACET, SEAL_FACET } from './schema.ts';

/** A place in the order of records. */
export type Cursor = readonly [time: number, position: number];

export interface Selection {
  /** The facets that match, by id. */
  facets: Map<number, Facet>;
  /** All of the filter but its period and its facets. */
  narrowing: Condition;
  /** The whole filter. */
  where: Condition;
}

export interface PageRequest {
  order: 'asc' | 'desc';
  limit: number;
  /** The page starts after this, in its order. */
  after?: Cursor;
}

export type PagedEntry = AuditEntry & { cursor: Cursor };

/** An id never changes its meaning, and a new one is higher than all before, so each is read once. */
export function facetReader(db: Db): () => Promise<ReadonlyMap<number, Facet>> {
  const facets = new Map<number, Facet>();
  let highest = EVENT_FACET;
  return async () => {
    const fresh = db.selectFrom('usher_facets').select(['id', 'facet']).where('id', '>', highest).orderBy('id');
    for (const { id, facet } of await fresh.execute()) {
      facets.set(id, JSON.parse(facet));
      highest = Math.max(highest, id);
    }
    return facets;
  };
}

/** `+ 0` keeps the planner off the facet index, where walking by time or by name is shorter. */
function facetCondition(ids: readonly number[], all: readonly number[], byName: boolean): Condition {
  const list = (numbers: readonly number[]): RawBuilder<unknown> => sql.raw(numbers.join(',') || 'null');
  if (byName) return sql`facet + 0 in (${list(ids)})`;
  if (ids.length * 2 <= all.length) return sql`facet in (${list(ids)})`;
  const wanted = new Set(ids);
  const others = all.filter((id) => !wanted.has(id));
  return allOf(sql`facet + 0 <= ${all.at(-1)}`, others.length > 0 && sql`facet + 0 not in (${list(others)})`);
}

export function createSelector(
  database: Database,
  readFacets: ReturnType<typeof facetReader>,
): (filter: Filter) => Promise<Selection> {
  const narrow = createNarrower(database);
  return async (filter) => {
    const known = await readFacets();
    const matches = facetMatcher(filter);
    const facets = new Map([...known].filter(([, facet]) => matches(facet)));
    const ofObjects = await narrow(filter);
    const ofCalls =
      filter.events && ofObjects ? sql<SqlBool>`(facet + 0 <= ${EVENT_FACET} or ${ofObjects})` : ofObjects;
    const narrowing = allOf(ofCalls, storedBy(filter));
    const ids = [...(filter.events ? [EVENT_FACET, ...(filter.seals ? [SEAL_FACET] : [])] : []), ...facets.keys()];
    const facet = facetCondition(ids, [SEAL_FACET, EVENT_FACET, ...known.keys()], ofObjects !== undefined);
    return { facets, narrowing, where: allOf(within('time', filter), facet, narrowing) };
  };
}

export async function readPage(
  { db, has }: Database,
  where: Condition,
  { order, limit, after }: PageRequest,
): Promise<PagedEntry[]> {
  const direction = sql.raw(order === 'asc' ? 'asc' : 'desc');
  const beyond = after && sql<SqlBool>`(time, position) ${sql.raw(order === 'asc' ? '>' : '<')} (${sql.join(after)})`;
  // The inner query reads only an index, so just the page's own rows are fetched.
  const { rows } = await sql<{
    time: number;
    position: number;
    record: string;
    rewritten: number;
    request: string | null;
  }>`
    select time, position, record, ${has('rewritten') ? sql`rewritten` : sql`0`} as rewritten,
      (select request from usher_api_requests where record_id = usher_records.id limit 1) as request
    from usher_records
    where position in (
      select position from usher_records where ${allOf(beyond, where)}
      order by time ${direction}, position ${direction} limit ${rowLimit(limit)})
    order by time ${direction}, position ${direction}`.execute(db);
  return rows.map(({ time, position, record, rewritten, request }) => ({
    text: record,
    record: JSON.parse(record),
    rewritten: rewritten ? true : undefined,
    request: request ? JSON.parse(request) : undefined,
    cursor: [time, position],
  }));
}
