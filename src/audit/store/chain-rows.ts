// Every row of the store as it lies, for `verify`, which trusts none of it.

import { sql } from 'kysely';
import type { Database } from './database.ts';
import type { Tables } from './schema.ts';

/** Few enough for a page to be garbage before the young heap fills. */
const ROWS_PER_READ = 500;
const COLUMNS = ['id', 'time', 'instance', 'seq', 'facet', 'name', 'record'] as const;

export type ChainRow = Pick<Tables['usher_records'], (typeof COLUMNS)[number]> & { rewritten?: number };

export interface ChainPage {
  rows: ChainRow[];
  /** The rows of `usher_facets` that these are the first to name. */
  facets: { id: number; facet: string }[];
}

/** In order of instance and `seq`. */
export async function* chainRows({ db, has }: Database): AsyncGenerator<ChainPage> {
  const columns = sql.raw([...COLUMNS, ...(has('rewritten') ? ['rewritten'] : [])].join());
  const known = new Set<number>();
  let after = sql`1 = 1`;
  for (;;) {
    const { rows } = await sql<ChainRow>`
      select ${columns} from usher_records where ${after} order by instance, seq limit ${sql.lit(ROWS_PER_READ)}`.execute(
      db,
    );
    const last = rows.at(-1);
    if (!last) return;
    const ids = rows.map(({ facet }) => facet).filter((id) => !known.has(id) && known.add(id));
    const facets = db.selectFrom('usher_facets').select(['id', 'facet']).where('id', 'in', ids);
    yield { rows, facets: ids.length ? await facets.execute() : [] };
    after = sql`(instance, seq) > (${last.instance}, ${last.seq})`;
  }
}
