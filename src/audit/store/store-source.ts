import { sql } from 'kysely';
import { changingWebhooks, latestWrites } from '../explain/select-writes.ts';
import { type Catalog, catalogOf } from '../query/catalog.ts';
import { type Continuity, continuityOf } from '../query/continuity.ts';
import type { Filter } from '../query/filter.ts';
import type { ExpiredRange } from '../query/seq-ranges.ts';
import { settingsChanges } from '../query/settings-history.ts';
import type { AuditSource, Stats } from '../query/source.ts';
import { type Period, reaching } from '../query/time.ts';
import type { Bucket } from '../query/timeline.ts';
import type { ApiRequest } from '../read/api-event.ts';
import type { EventRecord } from '../record.ts';
import { type ChainPage, chainRows } from './chain-rows.ts';
import { callTime, countCalls } from './count.ts';
import type { Database } from './database.ts';
import { readExpired, readRetained } from './expired.ts';
import { apiLogPeriod, reconcile } from './reconcile.ts';
import { asKey, EVENT_FACET } from './schema.ts';
import { createSelector, facetReader, type PagedEntry, type PageRequest, readPage } from './select.ts';
import { readRanges } from './seq-ranges.ts';

const ROWS_PER_READ = 2000;

export type Overview = Stats & { timeline: Bucket[] };

export interface StoreSource extends AuditSource {
  stats(filter: Filter): Promise<Overview>;
  page(filter: Filter, request: PageRequest): Promise<PagedEntry[]>;
  /** Grows with each record that is stored, but for seals, which idle replicas write too. See `Filter.upTo`. */
  lastPosition(): Promise<number>;
  catalog(): Promise<Catalog>;
  /** Oldest first. */
  events(): Promise<EventRecord[]>;
  /** The latest writes in the API server's log, newest first, whether or not we have a record of them. */
  writes(filter: Filter, limit: number): Promise<ApiRequest[]>;
  /** Returns undefined if no API server log has been imported. */
  apiLogPeriod(): Promise<Period | undefined>;
  /** For `verify`: every row, and what retention has removed. */
  chainRows(): AsyncIterable<ChainPage>;
  expired(): Promise<ExpiredRange[]>;
}

/** `alive` says whether a replica still runs, where that is known. */
export function storeSource(database: Database, alive?: (instance: string) => boolean | undefined): StoreSource {
  const { db, close } = database;
  const readFacets = facetReader(db);
  const select = createSelector(database, readFacets);

  async function events(): Promise<EventRecord[]> {
    const rows = db.selectFrom('usher_records').select('record').where('facet', '=', EVENT_FACET);
    return (await rows.orderBy('time').orderBy('position').execute()).map(({ record }) => JSON.parse(record));
  }

  async function continuity(filter: Filter): Promise<Continuity> {
    const known = { ranges: await readRanges(db), events: await events(), ...(await readRetained(database)) };
    const found = continuityOf({ ...known, alive }, filter);
    return { ...found, covers: reaching(found.covers, await callTime(db, 'desc')) };
  }

  return {
    async *entries(filter) {
      const { where } = await select(filter);
      let page = await readPage(database, where, { order: 'asc', limit: ROWS_PER_READ });
      while (page.length) {
        yield page;
        page = await readPage(database, where, { order: 'asc', limit: ROWS_PER_READ, after: page.at(-1)?.cursor });
      }
    },
    page: async (filter, request) => readPage(database, (await select(filter)).where, request),
    find(idStart) {
      const key = asKey(idStart);
      return readPage(database, sql`id >= ${key} and id < ${`${key}~`}`, { order: 'asc', limit: 10 });
    },
    async lastPosition() {
      const records = db
        .selectFrom('usher_records')
        .select('position')
        .where(sql<boolean>`facet + 0 >= ${EVENT_FACET}`);
      return (await records.orderBy('position', 'desc').limit(sql.lit(1)).executeTakeFirst())?.position ?? 0;
    },
    catalog: async () => catalogOf([...(await readFacets()).values()], await changingWebhooks(database)),
    writes: (filter, limit) => latestWrites(database, filter, limit),
    apiLogPeriod: () => apiLogPeriod(db),
    events,
    chainRows: () => chainRows(database),
    expired: () => readExpired(database),
    continuity,
    async stats(filter) {
      const known = await continuity(filter);
      return {
        ...known,
        ...(await countCalls(db, filter, await select({ ...filter, events: false }))),
        settings: settingsChanges(await events(), filter),
      };
    },
    reconcile: (filter) => reconcile(database, filter),
    close,
  };
}
