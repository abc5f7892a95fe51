import { isUtf8 } from 'node:buffer';
import { closeSync, openSync, readSync } from 'node:fs';
import { printable } from '../kube/format.ts';
import { decodeText } from '../kube/text-decoding.ts';
import { MIB } from './limits.ts';

export const STANDARD_INPUT = '<stdin>';

const MAX_BYTES = 128 * MIB;
const CHUNK_BYTES = 64 * 1024;

const CAUSES: Record<string, string> = {
  ENOENT: 'no such file',
  ENOTDIR: 'no such file',
  EISDIR: 'it is a folder, not a file',
  EACCES: 'permission denied',
};

/** Names the file and the cause. */
export function fileError(file: string, error: unknown): Error {
  const { code = '', message } = error as NodeJS.ErrnoException;
  return new Error(printable(`${file}: ${CAUSES[code] ?? message}`));
}

/** Refuses invalid bytes, which `check -o yaml` would otherwise write back as other characters. */
function textOf(bytes: Buffer): string {
  const text = decodeText(bytes);
  if (text.includes('\ufffd') && !isUtf8(bytes)) throw new Error('it is not UTF-8 text; save it as UTF-8');
  return text;
}

/** Checks the size limit chunk by chunk, since a pipe's size is not known in advance. */
function collector(): { add(chunk: Uint8Array): void; text(): string } {
  const chunks: Uint8Array[] = [];
  let size = 0;
  return {
    add(chunk) {
      size += chunk.length;
      if (size > MAX_BYTES) throw new Error(`it is over ${MAX_BYTES / MIB} MiB; split it`);
      chunks.push(chunk);
    },
    text: () => textOf(Buffer.concat(chunks)),
  };
}

/** A file that a user named, without any byte order mark. Errors name the file and the cause. */
export function readTextFile(file: string): string {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, 'r');
    const content = collector();
    for (;;) {
      const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
      const length = readSync(descriptor, chunk);
      if (!length) return content.text();
      content.add(chunk.subarray(0, length));
    }
  } catch (error) {
    throw fileError(file, error);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

export async function readStandardInput(): Promise<string> {
  try {
    const content = collector();
    for await (const chunk of process.stdin) content.add(chunk);
    return content.text();
  } catch (error) {
    throw fileError(STANDARD_INPUT, error);
  }
}
