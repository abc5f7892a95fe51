// The marks that retention leaves: exactly which records of each run it has removed.

import type { Retained } from '../query/continuity.ts';
import { type ExpiredRange, mergeRanges } from '../query/seq-ranges.ts';
import type { Database, Db } from './database.ts';

const COLUMNS = [
  'instance',
  'first_seq as first',
  'last_seq as last',
  'first_time as firstTime',
  'last_time as lastTime',
] as const;

/** In order of instance and `seq`. */
export async function readExpired({ db, has }: Database): Promise<ExpiredRange[]> {
  if (!has('expired')) return [];
  return db.selectFrom('usher_expired').select(COLUMNS).orderBy('instance').orderBy('first_seq').execute();
}

/** Marks records of one run as removed, in the transaction that removes them. */
export async function markExpired(
  db: Db,
  instance: string,
  records: readonly { seq: number; time: number }[],
): Promise<void> {
  const seqs = records.map(({ seq }) => seq);
  const neighbours = await db
    .deleteFrom('usher_expired')
    .where('instance', '=', instance)
    .where('last_seq', '>=', Math.min(...seqs) - 1)
    .where('first_seq', '<=', Math.max(...seqs) + 1)
    .returning(COLUMNS)
    .execute();
  const points = records.map(({ seq, time }) => ({ first: seq, last: seq, firstTime: time, lastTime: time }));
  const rows = mergeRanges([...neighbours, ...points]).map(({ first, last, firstTime, lastTime }) => ({
    instance,
    first_seq: first,
    last_seq: last,
    first_time: firstTime,
    last_time: lastTime,
  }));
  await db.insertInto('usher_expired').values(rows).execute();
}

/** 0.1.0 left only a time. It cannot apply to anything after the upgrade, whatever that version's clock said. */
async function unmarkedBefore({ db, has }: Database): Promise<number | undefined> {
  const time = (await db.selectFrom('usher_retention').select('expired_before').executeTakeFirst())?.expired_before;
  if (time === undefined || !has('expired')) return time;
  const upgrade = db.selectFrom('usher_additions').select('time').where('name', '=', 'expired');
  return Math.min(time, (await upgrade.executeTakeFirstOrThrow()).time);
}

/** Retention has removed calls up to this time. Undefined if it has removed none. */
export async function expiredBefore(database: Database): Promise<number | undefined> {
  const state = database.db.selectFrom('usher_retention_state').select('removed_before');
  const marked = database.has('expired') ? (await state.executeTakeFirst())?.removed_before : undefined;
  return Math.max(marked ?? 0, (await unmarkedBefore(database)) ?? 0) || undefined;
}

/** Call it after reading the records, so that one which retention removes meanwhile is found in one or the other. */
export async function readRetained(database: Database): Promise<Retained> {
  return {
    expired: await readExpired(database),
    expiredBefore: await expiredBefore(database),
    unmarkedBefore: await unmarkedBefore(database),
  };
}
