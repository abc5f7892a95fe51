import { addApiWrites } from '../explain/add-writes.ts';
import type { ApiRequest } from '../read/api-event.ts';
import type { LogBatch } from '../read/log.ts';
import { addRows, type RecordRow, rowOf } from './add-rows.ts';
import type { Database } from './database.ts';
import { NOTHING_STORED, type Stored, sumStored } from './stored.ts';

/** Each commit rewrites much of the index of ids, so they are as large as a small heap allows. */
const MAX_ROWS = 10_000;
const MAX_CHARACTERS = 8 * 1024 * 1024;

export interface Loaded {
  records: number;
  stored: Stored;
  requests: number;
  newRequests: number;
}

export interface Loader {
  loaded: Loaded;
  /** Writes once enough has gathered. */
  add(found: LogBatch): Promise<void>;
  flush(): Promise<void>;
}

export function createLoader(database: Database): Loader {
  const loaded: Loaded = { records: 0, stored: NOTHING_STORED, requests: 0, newRequests: 0 };
  const rows: RecordRow[] = [];
  const requests: ApiRequest[] = [];
  let characters = 0;

  async function flush(): Promise<void> {
    characters = 0;
    if (rows.length) loaded.stored = sumStored(loaded.stored, await addRows(database, rows.splice(0)));
    if (requests.length) loaded.newRequests += await addApiWrites(database, requests.splice(0));
  }

  return {
    loaded,
    async add(found) {
      for (const entry of found.entries) {
        rows.push(rowOf(entry));
        characters += entry.text.length;
      }
      requests.push(...found.requests);
      loaded.records += found.entries.length;
      loaded.requests += found.requests.length;
      if (rows.length + requests.length >= MAX_ROWS || characters >= MAX_CHARACTERS) await flush();
    },
    flush,
  };
}
