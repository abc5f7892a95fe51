// Runs retention at the start and every hour, and says what it did.

import { setTimeout as sleep } from 'node:timers/promises';
import { isoTime } from '../query/time.ts';
import type { Database } from './database.ts';
import { StoreError } from './location.ts';
import { applyRetention } from './retention.ts';

const EVERY_MS = 3_600_000;
const RETRY_MS = 60_000;
/** At shutdown, a pass that is under way may go on for this long. */
const FINISH_MS = 1000;

export type Notify = (level: 'info' | 'warn' | 'error', message: string, fields?: object) => void;

export interface RetentionHost {
  retentionMs: number;
  connect(): Promise<Database>;
  /** Runs `work` when nothing else uses the connection. */
  inTurn<T>(work: () => Promise<T>): Promise<T>;
  notify: Notify;
  /** Called after each pass, with the cause if it failed. */
  onPass(failure?: unknown): void;
}

/** Returns the function that stops it. */
export function startRetention({ retentionMs, connect, inTurn, notify, onPass }: RetentionHost): () => Promise<void> {
  let stopped = false;
  let timer: NodeJS.Timeout | undefined;

  async function pass(mayCatchUp: boolean): Promise<void> {
    const steps = applyRetention(await inTurn(connect), { retentionMs, now: Date.now(), mayCatchUp });
    let step = await inTurn(() => steps.next());
    while (!step.done && !stopped) step = await inTurn(() => steps.next());
    if (!step.value) return;
    const { removed, before, lagMs } = step.value;
    if (removed) notify('info', 'retention removed old records', { count: removed, before: isoTime(before) });
    if (!lagMs) return;
    const message = 'the clock is far ahead of the last time that the store saw; retention catches up by a day an hour';
    notify('warn', message, { days: Math.ceil(lagMs / 86_400_000) });
  }

  async function run(mayCatchUp: boolean): Promise<void> {
    const failure = await pass(mayCatchUp).catch((error: Error) => error);
    if (stopped) return;
    // A store that cannot be opened is reported as that.
    onPass(failure instanceof StoreError ? undefined : failure);
    timer = setTimeout(
      () => {
        running = run(!failure);
      },
      failure ? RETRY_MS : EVERY_MS,
    ).unref();
  }
  let running = run(false);

  return async () => {
    await Promise.race([running, sleep(FINISH_MS, undefined, { ref: false })]);
    stopped = true;
    clearTimeout(timer);
  };
}
