// The logs that the flags name, and what there is to say about them once they are read.

import { accessSync, closeSync, constants, createReadStream, openSync, readSync, statSync } from 'node:fs';
import type { SourceFlags } from '../../cli/audit/options.ts';
import type { Known } from '../query/continuity.ts';
import { unpacked } from './gzip.ts';
import { type Found, newReading, type Reading, readLog } from './log.ts';

/** Just below the size at which V8 gives a string pages of its own. */
const CHUNK_BYTES = 120 * 1024;

export interface Logs {
  /** For a heading. */
  label: string;
  /** What is there now. Each is in order of time. */
  present: AsyncIterable<Found>[];
  /** What comes afterwards, without end. It may repeat records. */
  follow?(): AsyncIterable<Found>;
  readings: Reading[];
  alive?: Known['alive'];
}

function checkReadable(file: string): void {
  try {
    accessSync(file, constants.R_OK);
    if (statSync(file).isDirectory()) throw new Error('it is a folder; name each file in it with --file');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new Error(`${file}: ${code === 'ENOENT' ? 'no such file' : message}`);
  }
}

/** A stream would hand each read to another thread and wait for it, which costs more than reading. */
async function* chunksOf(file: string): AsyncGenerator<Buffer> {
  const fd = openSync(file, 'r');
  try {
    for (;;) {
      const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
      const length = readSync(fd, chunk);
      if (!length) return;
      yield chunk.subarray(0, length);
    }
  } finally {
    closeSync(fd);
  }
}

async function* bytesOf(file: string): AsyncGenerator<Buffer> {
  yield* unpacked(file === '-' ? process.stdin : statSync(file).isFile() ? chunksOf(file) : createReadStream(file));
}

function fileLogs(files: readonly string[]): Logs {
  for (const file of files) if (file !== '-') checkReadable(file);
  const logs = [...new Set(files)].map((file) => ({ file, reading: newReading(file === '-' ? 'stdin' : file) }));
  const readings = logs.map(({ reading }) => reading);
  return {
    label: readings.map(({ name }) => name).join(', '),
    present: logs.map(({ file, reading }) => readLog(bytesOf(file), reading)),
    readings,
  };
}

export async function openLogs(flags: SourceFlags): Promise<Logs> {
  return flags.file ? fileLogs(flags.file) : (await import('./pod-logs.ts')).podLogs(flags);
}
