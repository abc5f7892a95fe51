// Every row of the store as it lies, for `verify`, which trusts none of it.

import { sql } from 'kysely';
import type { Db } from './database.ts';
import type { Tables } from './schema.ts';

const ROWS_PER_READ = 2000;

export type ChainRow = Pick<
  Tables['usher_records'],
  'id' | 'time' | 'instance' | 'seq' | 'facet' | 'name' | 'record'
> & {
  /** Absent in a store that only 0.1.0 has written to. */
  rewritten?: number;
  /** The row of `usher_facets` that `facet` names. */
  facetText: string | null;
};

/** In order of instance and `seq`. */
export async function* chainRows(db: Db): AsyncGenerator<ChainRow[]> {
  let after = sql`1 = 1`;
  for (;;) {
    const { rows } = await sql<ChainRow>`
      select r.*, f.facet as "facetText" from usher_records as r left join usher_facets as f on f.id = r.facet
      where ${after} order by instance, seq limit ${sql.lit(ROWS_PER_READ)}`.execute(db);
    const last = rows.at(-1);
    if (!last) return;
    yield rows;
    after = sql`(instance, seq) > (${last.instance}, ${last.seq})`;
  }
}
