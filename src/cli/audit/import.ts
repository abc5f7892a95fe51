import { counted, numeral } from '../../audit/query/format.ts';
import type { Logs } from '../../audit/read/log.ts';
import { type Database, openDatabase } from '../../audit/store/database.ts';
import { createLoader, type Loaded } from '../../audit/store/load.ts';
import { parseLocation, TEMPORARY } from '../../audit/store/location.ts';
import { keepHeapSmall } from '../../audit/store/small-heap.ts';
import { type StoreSource, storeSource } from '../../audit/store/store-source.ts';
import type { Stored } from '../../audit/store/stored.ts';
import { addApiPeriod } from '../../audit/store/write.ts';
import { ExitCode } from '../exit-codes.ts';
import { print, progressLine, remark } from '../output/terminal.ts';
import { openLogs, reportReadings } from './logs.ts';
import type { SourceFlags } from './options.ts';
import { openStore } from './source.ts';

/** Where there is no terminal to redraw, such as in a Job's log. */
const PLAIN_PROGRESS_MS = 10_000;

export async function load({ present, readings }: Logs, database: Database): Promise<Loaded> {
  keepHeapSmall();
  const loader = createLoader(database);
  const progress = progressLine();
  let remarkedAt = Date.now();
  try {
    for (const log of present) {
      for await (const found of log) {
        await loader.add(found);
        const lines = readings.reduce((sum, reading) => sum + reading.lines, 0);
        const text = `read ${counted(loader.loaded.records, 'record')} in ${counted(lines, 'line')}`;
        progress.update(text);
        if (process.stderr.isTTY || Date.now() - remarkedAt < PLAIN_PROGRESS_MS) continue;
        remarkedAt = Date.now();
        remark(text);
      }
    }
    await loader.flush();
  } finally {
    progress.clear();
  }
  // Last, so that an import that is interrupted makes no record look unaccounted for.
  for (const { apiPeriod } of readings) if (apiPeriod) await addApiPeriod(database, apiPeriod);
  reportReadings(readings, true);
  return loader.loaded;
}

/** Runs a query that only a store can answer. Logs are first loaded into a temporary one. */
export async function queryStore(
  flags: SourceFlags,
  query: (source: StoreSource, fromPods: boolean) => Promise<void>,
): Promise<void> {
  const store = await openStore(flags);
  if (store) return query(store.source, false).finally(store.source.close);
  const logs = await openLogs(flags);
  const database = await openDatabase(TEMPORARY, 'import');
  await load(logs, database)
    .then(() => query(storeSource(database, logs.alive), !flags.file))
    .finally(database.close);
}

function reportUnstored({ conflicts, firstConflicts, refused, refusal }: Stored): void {
  if (conflicts)
    remark(
      `${counted(conflicts, 'record')} not added: the store has another with the same id or seq. One of the two was altered:`,
    );
  for (const { id, instance, seq } of firstConflicts) remark(`  ${id} (seq ${seq} of ${instance})`);
  if (refused) remark(`${counted(refused, 'record')} not added; first, ${refusal}`);
  if (conflicts || refused) process.exitCode ||= ExitCode.findings;
}

export async function importLogs(flags: SourceFlags): Promise<void> {
  const store = flags.store ?? process.env.USHER_AUDIT_STORE;
  if (!store) throw new Error('name the store to import into, with --store or USHER_AUDIT_STORE');
  const location = parseLocation(store, process.env);
  const logs = await openLogs(flags);
  const database = await openDatabase(location, 'import');
  const { stored, requests, newRequests } = await load(logs, database).finally(database.close);
  const summary = (added: number, all: number, noun: string): string =>
    `Added ${counted(added, noun)}; ${numeral(all - added)} already in the store.\n`;
  await print(summary(stored.added, stored.added + stored.duplicates, 'record'));
  reportUnstored(stored);
  if (logs.readings.some(({ apiEvents }) => apiEvents))
    await print(summary(newRequests, requests, 'API server request'));
}
