import { setTimeout as sleep } from 'node:timers/promises';

/** Keeps a fight with another writer from flooding the API server. */
const PAUSE_MS = 200;
const RETRY_MS = 1000;

export interface ReconcileLoop {
  /** Asks for one more pass, which starts after any that is under way. */
  wake(): void;
  start(): void;
  stop(): void;
}

/** Runs `pass`, never twice at once: when woken, after a failure, and at least every `periodMs`. */
export function reconcileLoop(
  pass: () => Promise<void>,
  periodMs: number,
  onError: (error: Error) => void,
): ReconcileLoop {
  let alarm = new AbortController();
  let stopped = false;

  async function run(): Promise<void> {
    let waitMs = periodMs;
    for (;;) {
      await sleep(waitMs, undefined, { signal: alarm.signal }).catch(() => undefined);
      if (stopped) return;
      alarm = new AbortController();
      waitMs = periodMs;
      await pass().catch((error) => {
        waitMs = Math.min(RETRY_MS, periodMs);
        onError(error);
      });
      await sleep(PAUSE_MS);
    }
  }

  return {
    wake: () => alarm.abort(),
    start: () => void run(),
    stop() {
      stopped = true;
      alarm.abort();
    },
  };
}
