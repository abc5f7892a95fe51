// A server's use of its store: adds records, applies retention, and gets over the store's troubles.

import { isoTime } from '../query/time.ts';
import { RECORD_VERSION } from '../record.ts';
import { addRows, type RecordRow, rowOf } from './add-rows.ts';
import { type Database, openDatabase } from './database.ts';
import { describeFailure, type StoreLocation } from './location.ts';
import { type Notify, startRetention } from './retention-loop.ts';
import { NOTHING_STORED, type Stored, sumStored } from './stored.ts';
import { type OpenFiles, openFiles, requireRoom, settleVolume, type Volume } from './volume.ts';

const PROBE_MS = 10_000;
/** With its indexes, a record takes less than this many bytes for each of its characters. */
const BYTES_PER_CHARACTER = 2;

export interface StoreStatus {
  /** Why records cannot be stored. */
  trouble?: string;
  retentionTrouble?: string;
  /** Only for SQLite. */
  volume?: Volume;
  /** Counts the times that the store was opened. After each, a reader must open it again too. */
  openings: number;
}

export interface StoreNotice {
  level: 'info' | 'warn' | 'error';
  message: string;
  fields?: object;
}

export interface WriterOptions {
  location: StoreLocation;
  /** Without it, records are kept for ever. */
  retentionMs?: number;
}

export interface StoreWriter {
  /** Stores JSON lines. Rejects when the store is in trouble. */
  add(text: string): Promise<Stored>;
  close(): Promise<void>;
}

/** Checks only what the store relies on, so that a newer webhook's fields and events are kept. */
function parseRow(text: string): RecordRow | undefined {
  try {
    const record = JSON.parse(text);
    const row = rowOf({ record, text });
    const named = typeof row.id === 'string' && /^[-0-9a-z]{1,64}$/.test(row.id) && row.instance;
    const placed = Number.isSafeInteger(row.seq) && row.seq > 0 && isoTime(row.time) === record.time;
    return record.v === RECORD_VERSION && named && placed ? row : undefined;
  } catch {
    return undefined;
  }
}

function parseLines(text: string): { rows: RecordRow[]; unreadable: Stored } {
  const lines = text.split('\n').filter(Boolean);
  const rows = lines.map(parseRow).filter((row) => row !== undefined);
  const refused = lines.length - rows.length;
  return {
    rows,
    unreadable: { ...NOTHING_STORED, refused, refusal: refused ? 'a line is no audit record' : undefined },
  };
}

export function createWriter(
  { location, retentionMs = 0 }: WriterOptions,
  report: (update: { status: StoreStatus } | { notice: StoreNotice }) => void,
): StoreWriter {
  const status: StoreStatus = { openings: 0 };
  const notify: Notify = (level, message, fields) => report({ notice: { level, message, fields } });
  let open: { database: Database; files?: OpenFiles } | undefined;
  let queue: Promise<unknown> = Promise.resolve();
  let lastWrite = Number.NEGATIVE_INFINITY;

  /** One use of the connection at a time, in the order of asking. */
  function inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = queue.then(work);
    queue = result.catch(() => undefined);
    return result;
  }

  async function disconnect(): Promise<void> {
    const closing = open?.database.close();
    open = undefined;
    await closing?.catch(() => undefined);
  }

  async function connect(): Promise<Database> {
    if (open?.files?.areReplaced()) {
      notify('error', "the audit store's file was deleted or replaced; going on under the same name", {
        store: location.label,
      });
      open.files.removeLeftovers();
      await disconnect();
    }
    if (!open) {
      const database = await openDatabase(location, 'serve');
      open = { database, files: location.dialect === 'sqlite' ? openFiles(location.address) : undefined };
      status.openings++;
    }
    return open.database;
  }

  function setTrouble(kind: 'trouble' | 'retentionTrouble', cause: string | undefined): void {
    status[kind] = cause;
    report({ status });
  }

  async function measure(): Promise<void> {
    if (open?.files) status.volume = await settleVolume(open.database.db, location.address);
  }

  async function store(rows: readonly RecordRow[], characters: number): Promise<Stored> {
    const database = await connect();
    await measure();
    requireRoom(status.volume, characters * BYTES_PER_CHARACTER);
    const stored = await addRows(database, rows);
    return open?.files?.areReplaced() ? store(rows, characters) : stored;
  }

  async function add(text: string): Promise<Stored> {
    const { rows, unreadable } = parseLines(text);
    try {
      const stored = await store(rows, text.length);
      if (status.trouble) notify('info', 'the audit store works again');
      setTrouble('trouble', undefined);
      return sumStored(stored, unreadable);
    } catch (error) {
      const cause = describeFailure(location, error);
      if (cause !== status.trouble) notify('error', 'the audit store cannot be written', { cause });
      setTrouble('trouble', cause);
      // After a timeout, a PostgreSQL connection may be in any state.
      if (location.dialect === 'postgres') await disconnect();
      throw new Error(cause);
    } finally {
      lastWrite = performance.now();
    }
  }

  const probe = (): unknown =>
    performance.now() - lastWrite >= PROBE_MS / 2 && inTurn(() => add('')).catch(() => undefined);
  const probing = setInterval(probe, PROBE_MS).unref();
  probe();
  const stopRetention = startRetention({
    retentionMs,
    async connect() {
      // Tables that could not be added are tried again when the store is opened.
      if (open?.database.additionFailure) await disconnect();
      return connect();
    },
    inTurn: (work) => inTurn(() => work().finally(measure)),
    notify,
    onPass(failure) {
      const cause = failure ? describeFailure(location, failure) : undefined;
      if (cause && cause !== status.retentionTrouble) notify('error', 'retention failed', { cause });
      setTrouble('retentionTrouble', cause);
    },
  });

  return {
    add: (text) => inTurn(() => add(text)),
    async close() {
      clearInterval(probing);
      await stopRetention();
      await inTurn(disconnect);
    },
  };
}
