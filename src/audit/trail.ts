import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type AuditRecord, RECORD_VERSION, type RecordHeader } from './record.ts';
import type { Batch, Sink } from './sinks/sink.ts';

/** The longest that an answer waits for its record. */
const MAX_WAIT_MS = 50;
/** The longest that a batch stays open while records keep coming. */
const MAX_GATHER_MS = 1;

export interface TrailOptions {
  instance: string;
  sinks: readonly Sink[];
  /** The longest that shutdown waits for the sinks. */
  closeTimeoutMs?: number;
  onDrop(sink: string, count: number, cause: Error): void;
}

export interface Trail {
  /** Takes the next number. Each stamp must be written at once, or it shows as a gap. */
  stamp(settingsHash: string): RecordHeader;
  /** Resolves when the operating system has the record, so that a killed process loses nothing that it answered. */
  write(record: AuditRecord): Promise<void>;
  close(): Promise<void>;
}

export function createTrail({ instance, sinks, onDrop, closeTimeoutMs = 3000 }: TrailOptions): Trail {
  let seq = 0;
  let open: { batch: Batch; written: Promise<void> } | undefined;
  // A sink that has overrun the wait is not waited for again until it catches up.
  const stalled = new Set<Sink>();
  const undelivered = new Map(sinks.map((sink) => [sink, 0]));
  const owe = (sink: Sink, count: number): unknown => undelivered.set(sink, (undelivered.get(sink) ?? 0) + count);

  function flush(batch: Batch, release: () => void): void {
    const awaited = new Set(sinks.filter((sink) => sink.blocking && !stalled.has(sink)));
    const timer = setTimeout(() => {
      for (const sink of awaited) stalled.add(sink);
      release();
    }, MAX_WAIT_MS);
    const releaseIfDone = (): void => {
      if (awaited.size) return;
      clearTimeout(timer);
      release();
    };
    for (const sink of sinks) {
      owe(sink, batch.count);
      sink.write(batch, (error, lost = batch.count) => {
        owe(sink, -batch.count);
        if (error) onDrop(sink.name, lost, error);
        else stalled.delete(sink);
        awaited.delete(sink);
        releaseIfDone();
      });
    }
    releaseIfDone();
  }

  // One write serves all the requests that arrive together: it waits for a turn of the event loop that brings no more.
  function openBatch(): NonNullable<typeof open> {
    const batch = { text: '', count: 0 };
    const latest = performance.now() + MAX_GATHER_MS;
    const written = new Promise<void>((release) => {
      const flushIfQuiet = (earlierCount: number): void => {
        if (batch.count > earlierCount && performance.now() < latest) {
          setImmediate(flushIfQuiet, batch.count);
          return;
        }
        open = undefined;
        flush(batch, release);
      };
      setImmediate(flushIfQuiet, 1);
    });
    return { batch, written };
  }

  return {
    stamp: (settings) => ({
      v: RECORD_VERSION,
      id: randomUUID(),
      time: new Date().toISOString(),
      instance,
      seq: ++seq,
      settings,
    }),
    write(record) {
      open ??= openBatch();
      open.batch.text += `${JSON.stringify(record)}\n`;
      open.batch.count++;
      return open.written;
    },
    async close() {
      await open?.written;
      const deadline = new AbortController();
      const closed = Promise.allSettled(sinks.map((sink) => sink.close()));
      await Promise.race([closed, sleep(closeTimeoutMs, undefined, { signal: deadline.signal })]);
      deadline.abort();
      for (const [{ name }, count] of undelivered) {
        if (count) onDrop(name, count, new Error('it had not taken them by shutdown'));
      }
    },
  };
}
