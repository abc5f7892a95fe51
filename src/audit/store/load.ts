import type { LogBatch } from '../read/log.ts';
import type { Database } from './database.ts';
import { addApiRequests, addRecords } from './write.ts';

/** Each commit rewrites much of the index of ids, so few large ones are cheaper than many small. */
const MAX_ROWS = 40_000;
const MAX_CHARACTERS = 32 * 1024 * 1024;

export interface Loaded {
  records: number;
  newRecords: number;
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
  const loaded: Loaded = { records: 0, newRecords: 0, requests: 0, newRequests: 0 };
  let gathered: LogBatch = { entries: [], requests: [] };
  let characters = 0;

  async function flush(): Promise<void> {
    const { entries, requests } = gathered;
    gathered = { entries: [], requests: [] };
    characters = 0;
    if (entries.length) loaded.newRecords += await addRecords(database, entries);
    if (requests.length) loaded.newRequests += await addApiRequests(database, requests);
  }

  return {
    loaded,
    async add({ entries, requests }) {
      gathered.entries.push(...entries);
      gathered.requests.push(...requests);
      loaded.records += entries.length;
      loaded.requests += requests.length;
      characters += entries.reduce((sum, { text }) => sum + text.length, 0);
      if (gathered.entries.length + gathered.requests.length >= MAX_ROWS || characters >= MAX_CHARACTERS) await flush();
    },
    flush,
  };
}
