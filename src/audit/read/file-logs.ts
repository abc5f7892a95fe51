import { accessSync, constants, createReadStream, statSync } from 'node:fs';
import { unpacked } from './gzip.ts';
import { type Logs, readLog } from './log.ts';
import { newReading } from './reading.ts';

/** Just below the size at which V8 gives a string pages of its own. */
const CHUNK_BYTES = 120 * 1024;

function checkReadable(file: string): void {
  try {
    accessSync(file, constants.R_OK);
    if (statSync(file).isDirectory()) throw new Error('it is a folder; name each file in it with --file');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new Error(`${file}: ${code === 'ENOENT' ? 'no such file' : message}`);
  }
}

async function* bytesOf(file: string): AsyncGenerator<Buffer> {
  yield* unpacked(file === '-' ? process.stdin : createReadStream(file, { highWaterMark: CHUNK_BYTES }));
}

/** `-` is standard input. */
export function fileLogs(files: readonly string[]): Logs {
  for (const file of files) if (file !== '-') checkReadable(file);
  const logs = [...new Set(files)].map((file) => ({ file, reading: newReading(file === '-' ? 'stdin' : file) }));
  const readings = logs.map(({ reading }) => reading);
  return {
    label: readings.map(({ name }) => name).join(', '),
    present: logs.map(({ file, reading }) => readLog(bytesOf(file), reading)),
    readings,
  };
}
