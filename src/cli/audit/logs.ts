// The logs that the flags name, and what there is to say about them once they are read.

import { closeSync, createReadStream, fstatSync, openSync } from 'node:fs';
import type { Known } from '../../audit/query/continuity.ts';
import { unpacked } from '../../audit/read/gzip.ts';
import { type Found, newReading, type Reading, readLog } from '../../audit/read/log.ts';
import type { SourceFlags } from './options.ts';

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
    const fd = openSync(file, 'r');
    const isFolder = fstatSync(fd).isDirectory();
    // A named pipe's writer would see its reader leave.
    if (!fstatSync(fd).isFIFO()) closeSync(fd);
    if (isFolder) throw new Error('it is a folder; name each file in it with --file');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new Error(`${file}: ${code === 'ENOENT' ? 'no such file' : message}`);
  }
}

async function* bytesOf(file: string): AsyncGenerator<Buffer> {
  yield* unpacked(file === '-' ? process.stdin : createReadStream(file));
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
