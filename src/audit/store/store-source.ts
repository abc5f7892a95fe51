import { sql } from 'kysely';
import { type Catalog, catalogOf } from '../query/catalog.ts';
import { type Continuity, continuityOf } from '../query/continuity.ts';
import { outcomesUnder } from '../query/facet.ts';
import type { Filter } from '../query/filter.ts';
import { settingsChanges } from '../query/settings-history.ts';
import type { AuditSource, Stats } from '../query/source.ts';
import { createTally } from '../query/tally.ts';
import type { Period } from '../query/time.ts';
import { type Bucket, bucketsOf } from '../query/timeline.ts';
import type { EventRecord } from '../record.ts';
import { eachFacet } from './count.ts';
import type { Database } from './database.ts';
import { readRetained } from './expired.ts';
import { reconcile } from './reconcile.ts';
import { asKey, EVENT_FACET } from './schema.ts';
import {
  allOf,
  type Condition,
  facetReader,
  type PagedEntry,
  type PageRequest,
  readPage,
  select,
  storedBy,
  within,
} from './select.ts';
import { readRanges } from './seq-ranges.ts';

const ROWS_PER_READ = 2000;

export type Overview = Stats & { timeline: Bucket[] };

export interface StoreSource extends AuditSource {
  stats(filter: Filter): Promise<Overview>;
  page(filter: Filter, request: PageRequest): Promise<PagedEntry[]>;
  /** Grows with each record that is stored. See `Filter.upTo`. */
  lastPosition(): Promise<number>;
  catalog(): Promise<Catalog>;
  /** Oldest first. */
  events(): Promise<EventRecord[]>;
}

/** `alive` says whether a replica still runs, where that is known. */
export function storeSource(database: Database, alive?: (instance: string) => boolean | undefined): StoreSource {
  const { db, close } = database;
  const readFacets = facetReader(db);

  async function conditionOf(filter: Filter): Promise<Condition> {
    const { facet, name } = await select(db, await readFacets(), filter);
    return allOf(within('time', filter), facet, name, storedBy(filter));
  }

  async function events(): Promise<EventRecord[]> {
    const rows = db.selectFrom('usher_records').select('record').where('facet', '=', EVENT_FACET);
    return (await rows.orderBy('time').orderBy('position').execute()).map(({ record }) => JSON.parse(record));
  }

  async function continuity(filter: Filter): Promise<Continuity> {
    const known = { ranges: await readRanges(db), events: await events(), ...(await readRetained(database)) };
    return continuityOf({ ...known, alive }, filter);
  }

  async function countCalls(
    filter: Filter,
    covers: Period | undefined,
  ): Promise<Pick<Overview, 'counts' | 'timeline'>> {
    const { facets, name } = await select(db, await readFacets(), { ...filter, events: false });
    const cells = new Map(
      [...facets].map(([id, facet]) => [
        id,
        { facet, count: 0, outcome: outcomesUnder(filter, facet)[0] ?? facet.outcome },
      ]),
    );
    // Calls that were imported after retention had run lie before the period that is covered in full.
    const earliest = await db
      .selectFrom('usher_records')
      .select('time')
      .where(sql<boolean>`facet + 0 != ${EVENT_FACET}`)
      .orderBy('time')
      .limit(sql.lit(1))
      .executeTakeFirst();
    const timeline = covers && earliest ? bucketsOf(filter, earliest.time, Date.parse(covers.last)) : [];
    for (const { start, end, outcomes } of timeline) {
      await eachFacet(db, { start, end, name: allOf(name, storedBy(filter)) }, (id) => {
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

  return {
    async *entries(filter) {
      const where = await conditionOf(filter);
      let page = await readPage(db, where, { order: 'asc', limit: ROWS_PER_READ });
      while (page.length) {
        yield page;
        page = await readPage(db, where, { order: 'asc', limit: ROWS_PER_READ, after: page.at(-1)?.cursor });
      }
    },
    page: async (filter, request) => readPage(db, await conditionOf(filter), request),
    find(idStart) {
      const key = asKey(idStart);
      return readPage(db, sql`id >= ${key} and id < ${`${key}~`}`, { order: 'asc', limit: 10 });
    },
    async lastPosition() {
      const row = await db.selectFrom('usher_records').select(db.fn.max('position').as('last')).executeTakeFirst();
      return row?.last ?? 0;
    },
    catalog: async () => catalogOf([...(await readFacets()).values()]),
    events,
    continuity,
    async stats(filter) {
      const known = await continuity(filter);
      return {
        ...known,
        ...(await countCalls(filter, known.covers)),
        settings: settingsChanges(await events(), filter),
      };
    },
    reconcile: (filter) => reconcile(database, filter),
    close,
  };
}
