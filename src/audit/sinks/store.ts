// The request thread's end of the store. The database libraries are loaded only in the worker.

import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import type { StoreLocation } from '../store/location.ts';
import { queuedSink } from './queued.ts';
import type { Sink } from './sink.ts';

/** Records gather for this long between transactions. */
const PAUSE_MS = 100;
const RETRY_MS = 1000;
const PRUNE_EVERY_MS = 3_600_000;

/** The worker answers each with nothing, or with the cause of its failure. */
export type StoreTask = { text: string } | { pruneBefore: number } | { close: true };

export interface StoreSinkOptions {
  location: StoreLocation;
  /** The built `store-worker.ts`. */
  workerFile: URL;
  /** Without it, records are kept for ever. */
  retentionMs?: number;
  /** Called when the store fails in a new way, and with nothing when it works again. */
  onTrouble(cause: string | undefined): void;
}

/** Holds records while the store is away, as far as the buffer goes. A repeated delivery adds nothing twice. */
export function storeSink({ location, workerFile, retentionMs, onTrouble }: StoreSinkOptions): Sink {
  let worker: Worker | undefined;
  let trouble: string | undefined;
  let last: Promise<unknown> = Promise.resolve();

  function startWorker(): Worker {
    const resourceLimits = { maxYoungGenerationSizeMb: 8 };
    return new Worker(workerFile, { workerData: location, resourceLimits }).on('error', () => {
      worker = undefined;
    });
  }

  async function attempt(task: StoreTask): Promise<boolean> {
    worker ??= startWorker();
    worker.postMessage(task);
    const [cause] = await once(worker, 'message').catch((error: Error) => [error.message]);
    if (cause !== trouble) onTrouble(cause);
    trouble = cause;
    return cause === undefined;
  }

  function inTurn(task: StoreTask): Promise<boolean> {
    const result = last.then(() => attempt(task));
    last = result;
    return result;
  }

  const prune = (): unknown => retentionMs && inTurn({ pruneBefore: Date.now() - retentionMs });
  const pruning = setInterval(prune, PRUNE_EVERY_MS).unref();
  prune();

  return queuedSink({
    name: 'store',
    blocking: false,
    async deliver(text) {
      while (!(await inTurn({ text }))) await sleep(RETRY_MS);
      await sleep(PAUSE_MS);
    },
    async close() {
      clearInterval(pruning);
      await inTurn({ close: true });
      await worker?.terminate();
    },
  });
}
