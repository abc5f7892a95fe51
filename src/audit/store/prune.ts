import { sql } from 'kysely';
import type { Database, Db } from './database.ts';
import { EVENT_FACET } from './schema.ts';

const ROWS_PER_STEP = 5000;

export async function expiredBefore(db: Db): Promise<number | undefined> {
  return (await db.selectFrom('usher_retention').select('expired_before').executeTakeFirst())?.expired_before;
}

/**
 * Removes some of the calls before a time, and says whether to go on. Events stay: they are few, and a later record's
 * `settings` hash means nothing without them.
 */
export function pruneStep({ write }: Database, before: number): Promise<boolean> {
  return write(async (db) => {
    const old = db.selectFrom('usher_records').select('position').where('time', '<', before);
    const step = old.where('facet', '!=', EVENT_FACET).orderBy('time').limit(sql.lit(ROWS_PER_STEP));
    const records = await db.deleteFrom('usher_records').where('position', 'in', step).executeTakeFirst();
    const oldRequests = db.selectFrom('usher_api_requests').select('time').where('time', '<', before);
    const requests = await db
      .deleteFrom('usher_api_requests')
      .where('time', 'in', oldRequests.orderBy('time').limit(sql.lit(ROWS_PER_STEP)))
      .executeTakeFirst();

    if (!records.numDeletedRows && !requests.numDeletedRows) {
      // A facet names a user, so it goes with its last record. The highest stays, or its id would be given out again.
      await sql`delete from usher_facets
        where id < (select max(id) from usher_facets)
        and not exists (select 1 from usher_records where usher_records.facet = usher_facets.id)`.execute(db);
      return false;
    }
    const mark = Math.max(before, (await expiredBefore(db)) ?? 0);
    await db.deleteFrom('usher_retention').execute();
    await db.insertInto('usher_retention').values({ expired_before: mark }).execute();
    return true;
  });
}
