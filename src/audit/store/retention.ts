// When retention runs, and what time it takes for now.

import type { Database } from './database.ts';
import { prune } from './prune.ts';

/** How far one pass moves retention's clock at most, so that a system clock that is far ahead costs little. */
const MAX_ADVANCE_MS = 86_400_000;
const ROWS_PER_STEP = 1000;

export interface RetentionPass {
  removed: number;
  /** Calls before this time were removed. */
  before: number;
  /** How far retention's clock stayed behind the system's. */
  lagMs: number;
}

export interface RetentionOptions {
  /** 0 keeps everything, and only keeps the clock. */
  retentionMs: number;
  now: number;
  /** False at a start, so that a crash loop with a wrong clock does not add up to a long way. */
  mayCatchUp: boolean;
}

/** The time that the store has seen pass. Returns the time to prune by. */
async function advanceClock({ db, write }: Database, { now, mayCatchUp }: RetentionOptions): Promise<number> {
  const { clock } = await db.selectFrom('usher_retention_state').select('clock').executeTakeFirstOrThrow();
  const time = Math.min(now, clock + MAX_ADVANCE_MS);
  if (time > clock && (time === now || mayCatchUp)) {
    // On a full disk this may fail, and pruning is what mends that.
    await write((tx) => tx.updateTable('usher_retention_state').set({ clock: time }).execute()).catch(() => undefined);
  }
  return time;
}

/** One pass. It yields between transactions, so that new records are not kept waiting. */
export async function* applyRetention(
  database: Database,
  options: RetentionOptions,
): AsyncGenerator<void, RetentionPass | undefined> {
  if (database.additionFailure) throw new Error(database.additionFailure);
  const time = await advanceClock(database, options);
  if (!options.retentionMs) return undefined;
  const pass = { removed: 0, before: time - options.retentionMs, lagMs: options.now - time };
  for (let step = ROWS_PER_STEP; ; step = Math.floor(step / 10)) {
    try {
      for await (const removed of prune(database, pass.before, step)) {
        pass.removed += removed;
        yield;
      }
      return pass;
    } catch (error) {
      // Deleting needs room in SQLite's write-ahead log, and a smaller step needs less.
      if ((error as NodeJS.ErrnoException).code !== 'SQLITE_FULL' || step === 1) throw error;
      yield;
    }
  }
}
