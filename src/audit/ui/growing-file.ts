// Reads what a log file has gained since it was last read.

import { closeSync, createReadStream, openSync, readSync, statSync } from 'node:fs';
import { fileLogs } from '../read/file-logs.ts';
import { type LogBatch, readLog } from '../read/log.ts';
import type { Reading } from '../read/reading.ts';

const TAIL_BYTES = 1024;

export interface GrowingFile {
  reading: Reading;
  /** Returns undefined if the file has not changed. The batches may repeat records. */
  changes(): AsyncIterable<LogBatch> | undefined;
}

function tailBefore(path: string, end: number): string {
  const tail = Buffer.alloc(Math.min(TAIL_BYTES, end));
  const fd = openSync(path, 'r');
  try {
    return tail.toString('latin1', 0, readSync(fd, tail, 0, tail.length, end - tail.length));
  } finally {
    closeSync(fd);
  }
}

function stateOf(path: string): { size: number; mtimeMs: number; tail: string } {
  const { size, mtimeMs } = statSync(path);
  return { size, mtimeMs, tail: tailBefore(path, size) };
}

/** Call it before the file is first read into `first`. Returns undefined for a pipe, which cannot be read again. */
export function watchFile(first: Reading): GrowingFile | undefined {
  const path = first.name;
  if (!statSync(path).isFile()) return undefined;
  let state: ReturnType<typeof stateOf> | undefined = stateOf(path);

  function changes(): AsyncIterable<LogBatch> | undefined {
    const [before, now] = [state, stateOf(path)];
    state = now;
    if (before?.size === now.size && before.mtimeMs === now.mtimeMs) return undefined;
    // Only a file of JSON lines can be taken up in the middle. One that was rotated or rewritten is read from its start.
    const appended = before && now.size > before.size && tailBefore(path, before.size) === before.tail;
    if (appended && /\}\r?\n$/.test(before.tail)) {
      return readLog(createReadStream(path, { start: before.size, end: now.size - 1 }), file.reading);
    }
    const { present, readings } = fileLogs([path]);
    file.reading = readings[0] as Reading;
    return present[0];
  }

  const file: GrowingFile = {
    reading: first,
    changes() {
      try {
        return changes();
      } catch (error) {
        state = undefined;
        file.reading.failure = (error as Error).message;
        return undefined;
      }
    },
  };
  return file;
}
