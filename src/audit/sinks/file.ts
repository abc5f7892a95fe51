// Files are written off the request thread, so that a disk that hangs does not take admission with it.

import { constants, type Stats, write } from 'node:fs';
import { type FileHandle, open, stat } from 'node:fs/promises';
import { promisify } from 'node:util';
import { PartlyDelivered, queuedSink } from './queued.ts';
import type { Sink } from './sink.ts';

const NEWLINE = 10;
/** Without O_NONBLOCK, a named pipe that nobody reads would hold a thread, and the process could not exit. */
const APPEND = constants.O_RDWR | constants.O_APPEND | constants.O_CREAT | constants.O_NONBLOCK;
const writeSome = promisify(write);

interface Target {
  fd: number;
  /** Its last line has no end, so the next record must start a line of its own. */
  torn: boolean;
}

interface OpenFile extends Target {
  handle: FileHandle;
  identity: Stats;
}

async function append(target: Target, text: string): Promise<void> {
  const lead = target.torn ? '\n' : '';
  const bytes = Buffer.from(lead + text);
  let written = 0;
  try {
    while (written < bytes.length) written += (await writeSome(target.fd, bytes, written)).bytesWritten;
  } catch (error) {
    // A record that lacks only its line end can be read.
    const ends = bytes.subarray(lead.length, written + 1).filter((byte) => byte === NEWLINE);
    throw new PartlyDelivered(error as Error, ends.length);
  } finally {
    if (written) target.torn = bytes[written - 1] !== NEWLINE;
  }
}

async function openFile(path: string): Promise<OpenFile> {
  const handle = await open(path, APPEND, 0o600);
  try {
    const identity = await handle.stat();
    const last = Buffer.from([NEWLINE]);
    if (identity.size) await handle.read(last, 0, 1, identity.size - 1);
    return { handle, fd: handle.fd, identity, torn: last[0] !== NEWLINE };
  } catch (error) {
    await handle.close();
    throw error;
  }
}

/** Appends to whichever file has this name now. Rejects if it cannot be opened at the start. */
export async function fileSink(path: string): Promise<Sink> {
  let file = await openFile(path);

  async function followRotation(): Promise<void> {
    const named = await stat(path).catch(() => undefined);
    if (named?.ino === file.identity.ino && named.dev === file.identity.dev) return;
    const rotated = file;
    file = await openFile(path);
    await rotated.handle.close();
  }

  return queuedSink({
    name: 'file',
    blocking: true,
    async deliver(text) {
      await followRotation();
      await append(file, text);
    },
    close: () => file.handle.close(),
  });
}

/** For a stdout that is redirected to a file: Node's own stream takes a short write for a whole one. */
export function descriptorSink(name: string, fd: number): Sink {
  const target = { fd, torn: false };
  return queuedSink({ name, blocking: true, deliver: (text) => append(target, text), close: async () => undefined });
}
