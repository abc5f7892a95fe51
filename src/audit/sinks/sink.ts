import type { Writable } from 'node:stream';

/** Records that arrived together, one JSON line each. */
export interface Batch {
  text: string;
  count: number;
}

/** `lost` is how many of the batch's records were lost, if not all. */
export type Done = (error?: Error | null, lost?: number) => void;

export interface Sink {
  /** A label for metrics and logs: `stdout`, `file`, `store` or `service`. */
  name: string;
  /** Whether an answer waits for this sink. */
  blocking: boolean;
  /** Calls `done` once: when the operating system or the store has the batch, or with the cause of its loss. */
  write(batch: Batch, done: Done): void;
  close(): Promise<void>;
}

/** About 10,000 records. A sink that falls further behind drops new ones. */
export const MAX_BUFFERED: number = 8 * 1024 * 1024;
export const BUFFER_FULL: Error = new Error('its buffer is full');

export function streamSink(name: string, stream: Writable): Sink {
  // Each failed write reports its own error.
  stream.on('error', () => undefined);
  return {
    name,
    blocking: true,
    write({ text }, done) {
      if (stream.writableLength > MAX_BUFFERED) done(BUFFER_FULL);
      else stream.write(text, done);
    },
    close: () => new Promise((resolve) => stream.write('', () => resolve())),
  };
}
