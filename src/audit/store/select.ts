// Turns a filter into SQL. Which facets match is decided by the same code that filters a file.

import { type RawBuilder, type SqlBool, sql } from 'kysely';
import type { AuditEntry } from '../query/entry.ts';
import { type Facet, facetMatcher } from '../query/facet.ts';
import type { Filter } from '../query/filter.ts';
import type { Db } from './database.ts';
import { asKey, EVENT_FACET } from './schema.ts';

export type Condition = RawBuilder<SqlBool>;

/** A place in the order of records. */
export type Cursor = readonly [time: number, position: number];

export interface Selection {
  /** The facets that match, by id. */
  facets: Map<number, Facet>;
  facet: Condition;
  /** Absent when no name is asked for. */
  name?: Condition;
}

export interface PageRequest {
  order: 'asc' | 'desc';
  limit: number;
  /** The page starts after this, in its order. */
  after?: Cursor;
}

export type PagedEntry = AuditEntry & { cursor: Cursor };

export function allOf(...conditions: (Condition | false | undefined)[]): Condition {
  return sql`${sql.join([sql`1 = 1`, ...conditions.filter(Boolean)], sql` and `)}`;
}

export function within(column: string, { since, until }: Filter): Condition {
  const time = sql.ref(column);
  return allOf(since !== undefined && sql`${time} >= ${since}`, until !== undefined && sql`${time} < ${until}`);
}

/** `+ 0` keeps the planner off the primary key. */
export function storedBy({ upTo }: Filter): Condition | false {
  return upTo !== undefined && sql`position + 0 <= cast(${upTo} as bigint)`;
}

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
  const list = (numbers: readonly number[]): RawBuilder<unknown> => sql.raw(numbers.join(',') || '-1');
  if (byName) return sql`facet + 0 in (${list(ids)})`;
  if (ids.length * 2 <= all.length) return sql`facet in (${list(ids)})`;
  const wanted = new Set(ids);
  return sql`facet + 0 <= ${all.at(-1)} and facet + 0 not in (${list(all.filter((id) => !wanted.has(id)))})`;
}

async function nameCondition(db: Db, names: readonly string[], withEvents: boolean): Promise<Condition> {
  const keys = names.map(asKey);
  // Only the API server's log knows what became of a `generateName`.
  const renamed = await db
    .selectFrom('usher_api_requests as request')
    .innerJoin('usher_records as record', 'record.id', 'request.record_id')
    .select('record.position')
    .where('request.name', 'in', keys)
    .whereRef('record.name', '!=', 'request.name')
    .execute();
  const named = sql<SqlBool>`name in (${sql.join(withEvents ? [...keys, ''] : keys)})`;
  const exact = withEvents ? sql<SqlBool>`${named} and (name != '' or facet + 0 = ${EVENT_FACET})` : named;
  if (!renamed.length) return exact;
  return sql`((${exact}) or position in (${sql.raw(renamed.map(({ position }) => position).join(','))}))`;
}

export async function select(db: Db, known: ReadonlyMap<number, Facet>, filter: Filter): Promise<Selection> {
  const matches = facetMatcher(filter);
  const facets = new Map([...known].filter(([, facet]) => matches(facet)));
  const ids = [...(filter.events ? [EVENT_FACET] : []), ...facets.keys()];
  return {
    facets,
    facet: facetCondition(ids, [EVENT_FACET, ...known.keys()], filter.name !== undefined),
    name: filter.name && (await nameCondition(db, filter.name, filter.events === true)),
  };
}

export async function readPage(db: Db, where: Condition, { order, limit, after }: PageRequest): Promise<PagedEntry[]> {
  const direction = sql.raw(order);
  const beyond = after && sql<SqlBool>`(time, position) ${sql.raw(order === 'asc' ? '>' : '<')} (${sql.join(after)})`;
  // The inner query reads only an index, so just the page's own rows are fetched.
  const { rows } = await sql<{ time: number; position: number; record: string; request: string | null }>`
    select time, position, record,
      (select request from usher_api_requests where record_id = usher_records.id limit 1) as request
    from usher_records
    where position in (
      select position from usher_records where ${allOf(beyond, where)}
      order by time ${direction}, position ${direction} limit ${sql.lit(limit)})
    order by time ${direction}, position ${direction}`.execute(db);
  return rows.map(({ time, position, record, request }) => ({
    text: record,
    record: JSON.parse(record),
    request: request ? JSON.parse(request) : undefined,
    cursor: [time, position],
  }));
}
