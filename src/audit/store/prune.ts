// Retention. It removes calls and seals; other events stay, since a record's `settings` hash means nothing without them.

import { sql } from 'kysely';
import type { Database, Db } from './database.ts';
import { markExpired } from './expired.ts';
import { EVENT_FACET, SEAL_FACET } from './schema.ts';

interface OldRow {
  position: number;
  time: number;
  instance: string;
  seq: number;
}

/**
 * Which old records of a run may go. The newest old seal stays, and so do the calls after it until their own seal is
 * old. So whatever was removed lies below a signed time, which proves to `verify` that it was old.
 */
async function removableIn(db: Db, instance: string, witness: number): Promise<(seq: number) => boolean> {
  const laterSeal = await db
    .selectFrom('usher_records')
    .select('seq')
    .where('instance', '=', instance)
    .where('seq', '>', witness)
    .where(sql<boolean>`facet + 0 = ${SEAL_FACET}`)
    .limit(sql.lit(1))
    .executeTakeFirst();
  return laterSeal ? (seq) => seq < witness : (seq) => seq !== witness;
}

async function newestSealsBefore(db: Db, before: number): Promise<Map<string, number>> {
  // `|| ''` keeps the planner off the index of instances, which would have it read every record.
  const { rows } = await sql<{ instance: string; seq: number }>`
    select instance, max(seq) as seq from usher_records
    where facet = ${SEAL_FACET} and time < ${before} group by instance || '', instance`.execute(db);
  return new Map(rows.map(({ instance, seq }) => [instance, seq]));
}

async function noteRemoval(db: Db, before: number): Promise<void> {
  await db
    .updateTable('usher_retention_state')
    .set({ removed_before: before })
    .where('removed_before', '<', before)
    .execute();
}

async function removeRecords(db: Db, rows: readonly OldRow[], before: number): Promise<number> {
  const positions = sql.raw(rows.map(({ position }) => position).join());
  // What another replica's retention took first is not returned, and so not marked twice.
  const removed = await sql<OldRow>`
    delete from usher_records where position in (${positions}) and time < ${before} returning instance, seq, time`.execute(
    db,
  );
  for (const instance of new Set(removed.rows.map((row) => row.instance))) {
    await markExpired(
      db,
      instance,
      removed.rows.filter((row) => row.instance === instance),
    );
  }
  await noteRemoval(db, before);
  return removed.rows.length;
}

async function* pruneRecords({ db, write }: Database, before: number, step: number): AsyncGenerator<number> {
  const witnesses = await newestSealsBefore(db, before);
  const removable = new Map<string, (seq: number) => boolean>();
  let after = [Number.MIN_SAFE_INTEGER, 0];
  for (;;) {
    const { rows } = await sql<OldRow>`
      select position, time, instance, seq from usher_records
      where time < ${before} and (time, position) > (${sql.join(after)}) and facet + 0 != ${EVENT_FACET}
      order by time, position limit ${sql.lit(step)}`.execute(db);
    const last = rows.at(-1);
    if (!last) return;
    after = [last.time, last.position];
    for (const { instance } of rows) {
      if (!removable.has(instance))
        removable.set(instance, await removableIn(db, instance, witnesses.get(instance) ?? 0));
    }
    const old = rows.filter(({ instance, seq }) => removable.get(instance)?.(seq));
    yield old.length ? await write((tx) => removeRecords(tx, old, before)) : 0;
  }
}

const API_LOG_TABLES = ['usher_api_requests', 'usher_api_writes', 'usher_webhook_changes'] as const;

/** Returns whether there was anything to remove. */
async function pruneApiLog(
  db: Db,
  table: (typeof API_LOG_TABLES)[number],
  before: number,
  step: number,
): Promise<boolean> {
  const old = db.selectFrom(table).select('time').where('time', '<', before);
  const { numDeletedRows } = await db
    .deleteFrom(table)
    .where('time', 'in', old.orderBy('time').limit(sql.lit(step)))
    .executeTakeFirst();
  if (numDeletedRows) await noteRemoval(db, before);
  return numDeletedRows > 0;
}

/** Removes what is older than `before`, in transactions of `step` rows. After each it yields the records removed. */
export async function* prune(database: Database, before: number, step = 1000): AsyncGenerator<number> {
  const { write } = database;
  yield* pruneRecords(database, before, step);
  for (const table of API_LOG_TABLES.slice(0, database.has('writes') ? undefined : 1)) {
    while (await write((db) => pruneApiLog(db, table, before, step))) yield 0;
  }
  // A facet names a user, so it goes with its last record. The highest stays, or its id would be given out again.
  await write((db) =>
    sql`delete from usher_facets
      where id < (select max(id) from usher_facets)
      and not exists (select 1 from usher_records where usher_records.facet = usher_facets.id)`.execute(db),
  );
}
