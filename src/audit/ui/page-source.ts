// Where the page's records come from: a store, or logs that are loaded into a temporary one.

import { fileLogs } from '../read/file-logs.ts';
import type { LogBatch, Logs } from '../read/log.ts';
import { readingRemarks } from '../read/reading.ts';
import type { Database } from '../store/database.ts';
import { createLoader, type Loaded } from '../store/load.ts';
import { type StoreSource, storeSource } from '../store/store-source.ts';
import { addApiPeriod } from '../store/write.ts';
import { watchFile } from './growing-file.ts';

export interface PageSource extends Partial<Pick<Logs, 'alive' | 'readings'>> {
  source: StoreSource;
  label: string;
  /** Follows pods' logs, without end. Such a source reaches to the present, however old its last record. */
  follow?(): Promise<unknown>;
  /** When logs that cannot be read again were read. Nothing later will appear. */
  readOnceAt?: number;
  /** Takes in what the logs have gained. */
  catchUp?(): Promise<void>;
  /** Opens the logs afresh, if all of them are files. */
  reopen?(): Logs;
  /** What is wrong with the logs. */
  remarks?(): string[];
}

export interface LogsOptions {
  logs: Logs;
  /** The files behind `logs`, if it reads files. */
  files?: readonly string[];
  /** An empty store. */
  database: Database;
  /** Does the first load, which may be long enough to need a progress line. */
  load(logs: Logs, database: Database): Promise<Loaded>;
}

/** Stores each batch as soon as it is read. */
async function keepLoading(batches: AsyncIterable<LogBatch>, database: Database): Promise<Loaded> {
  const loader = createLoader(database);
  for await (const batch of batches) {
    await loader.add(batch);
    await loader.flush();
  }
  return loader.loaded;
}

export async function logsPageSource({ logs, files = [], database, load }: LogsOptions): Promise<PageSource> {
  const watched = logs.readings.flatMap((reading) => (files.includes(reading.name) && watchFile(reading)) || []);
  const fixed = logs.readings.filter(({ name }) => !watched.some(({ reading }) => reading.name === name));
  const { follow } = logs;
  const started = Date.now();
  const unshown = new Set<string>();
  function noteUnstored({ stored: { firstConflicts, refusal } }: Loaded): void {
    for (const { id } of firstConflicts)
      unshown.add(`the logs hold two versions of record ${id}, so one was altered; this page shows the first`);
    if (refusal) unshown.add(`the page lacks records that could not be loaded: ${refusal}`);
  }
  noteUnstored(await load(logs, database));

  async function readChanges(): Promise<void> {
    for (const file of watched) {
      const batches = file.changes();
      if (!batches) continue;
      noteUnstored(await keepLoading(batches, database));
      if (file.reading.apiPeriod) await addApiPeriod(database, file.reading.apiPeriod);
    }
  }

  let running: Promise<void> | undefined;
  return {
    source: storeSource(database, logs.alive),
    label: logs.label,
    alive: logs.alive,
    readings: logs.readings,
    reopen: watched.length && !fixed.length ? () => fileLogs(files) : undefined,
    follow: follow && (() => keepLoading(follow(), database)),
    readOnceAt: fixed.length && !follow ? started : undefined,
    catchUp() {
      running ??= readChanges().finally(() => {
        running = undefined;
      });
      return running;
    },
    remarks: () =>
      [...fixed, ...watched.map(({ reading }) => reading)]
        .flatMap((each) => readingRemarks(each, true))
        .concat(...unshown),
  };
}
