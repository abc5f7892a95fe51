import { parentPort, workerData } from 'node:worker_threads';
import { type Database, openDatabase } from '../store/database.ts';
import { describeFailure, type StoreLocation } from '../store/location.ts';
import { pruneStep } from '../store/prune.ts';
import { addRecords } from '../store/write.ts';
import type { StoreTask } from './store.ts';

const location: StoreLocation = workerData;
let database: Database | undefined;
/** Set while old records remain. They go a step at a time, so that new ones are not kept waiting. */
let pruneBefore: number | undefined;
let pruning: NodeJS.Timeout | undefined;
let last: Promise<unknown> = Promise.resolve();

async function perform(task: StoreTask | undefined): Promise<void> {
  clearTimeout(pruning);
  if (task && 'close' in task) return database?.close();
  if (task && 'pruneBefore' in task) pruneBefore = task.pruneBefore;
  database ??= await openDatabase(location, 'serve');
  if (task && 'text' in task) {
    const lines = task.text.split('\n').slice(0, -1);
    await addRecords(
      database,
      lines.map((text) => ({ text, record: JSON.parse(text) })),
    );
  }
  if (pruneBefore === undefined) return;
  if (await pruneStep(database, pruneBefore)) pruning = setTimeout(inTurn, 100);
  else pruneBefore = undefined;
}

/** Gives the cause of a failure, after which the connection may be in any state and is not used again. */
function inTurn(task?: StoreTask): Promise<unknown> {
  last = last
    .then(() => perform(task))
    .catch((error) => {
      database?.close().catch(() => undefined);
      database = undefined;
      return describeFailure(location, error);
    });
  return last;
}

parentPort?.on('message', async (task: StoreTask) => parentPort?.postMessage(await inTurn(task)));
