// The main thread's end of a `StoreWriter`. SQLite blocks its thread, and the database libraries load only in the worker.

import { Worker } from 'node:worker_threads';
import type { Logger } from 'pino';
import type { Stored } from './stored.ts';
import type { StoreNotice, StoreStatus, StoreWriter, WriterOptions } from './writer.ts';

/** The built `store-worker.ts`. */
const WORKER_FILE = new URL('audit-store-worker.js', import.meta.url);

/** Lines to store, or null to close. The worker replies to each, in order. */
export type WorkerTask = string | null;
export type WorkerReply = { stored?: Stored; failure?: string };
export type WorkerMessage = { reply: WorkerReply } | { status: StoreStatus } | { notice: StoreNotice };

export interface WriterThreadOptions extends WriterOptions {
  log: Logger;
}

export interface WriterThread extends StoreWriter {
  status(): StoreStatus;
}

export function startWriter({ log, ...workerData }: WriterThreadOptions): WriterThread {
  const awaited: ((reply: WorkerReply) => void)[] = [];
  let status: StoreStatus = { trouble: `${workerData.location.label}: it is being opened`, openings: 0 };
  let worker: Worker | undefined = start();

  function start(): Worker {
    return new Worker(WORKER_FILE, {
      workerData,
      resourceLimits: { maxYoungGenerationSizeMb: 4, maxOldGenerationSizeMb: 256 },
    })
      .on('message', (message: WorkerMessage) => {
        if ('reply' in message) awaited.shift()?.(message.reply);
        else if ('status' in message) status = message.status;
        else log[message.notice.level](message.notice.fields ?? {}, message.notice.message);
      })
      .on('error', ({ message: failure }) => {
        log.error({ cause: failure }, "the audit store's thread ended; the next records start another");
        [worker, status] = [undefined, { trouble: `${workerData.location.label}: ${failure}`, openings: 0 }];
        for (const reply of awaited.splice(0)) reply({ failure });
      });
  }

  function ask(task: WorkerTask): Promise<WorkerReply> {
    worker ??= start();
    worker.postMessage(task);
    return new Promise((resolve) => awaited.push(resolve));
  }

  return {
    status: () => status,
    async add(text) {
      const { stored, failure } = await ask(text);
      if (!stored) throw new Error(failure);
      return stored;
    },
    async close() {
      await ask(null);
      await worker?.terminate();
    },
  };
}
