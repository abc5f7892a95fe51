import { randomUUID } from 'node:crypto';
import { type AuditRecord, RECORD_VERSION, type Stamp } from './record.ts';
import type { Batch, Sink } from './sink.ts';

/** The longest that an answer waits for its record. */
const MAX_WAIT_MS = 50;

export interface TrailOptions {
  instance: string;
  sinks: readonly Sink[];
  onDrop(sink: string, count: number, cause: Error): void;
}

export interface Trail {
  /** Takes the next number. Each stamp must be written at once, or it shows as a gap. */
  stamp(settingsHash: string): Stamp;
  /** Resolves when the operating system has the record, so that a killed process loses nothing that it answered. */
  write(record: AuditRecord): Promise<void>;
  close(): Promise<void>;
}

export function createTrail({ instance, sinks, onDrop }: TrailOptions): Trail {
  let seq = 0;
  let open: { batch: Batch; written: Promise<void> } | undefined;
  // A sink that has overrun the wait is not waited for again until it catches up.
  const stalled = new Set<Sink>();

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
      sink.write(batch, (error) => {
        if (error) onDrop(sink.name, batch.count, error);
        else stalled.delete(sink);
        awaited.delete(sink);
        releaseIfDone();
      });
    }
    releaseIfDone();
  }

  // One write serves all the requests of an event-loop turn.
  function openBatch(): NonNullable<typeof open> {
    const batch = { text: '', count: 0 };
    const written = new Promise<void>((release) => {
      setImmediate(() => {
        open = undefined;
        flush(batch, release);
      });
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
      await Promise.all(sinks.map((sink) => sink.close()));
    },
  };
}
