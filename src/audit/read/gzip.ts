import { finished } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';

const MAGIC = Buffer.from([0x1f, 0x8b]);

/** Piping would throw away what was unpacked just before an error, and an archive cut short ends in one. */
async function* gunzip(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const unpacked: Buffer[] = [];
  const stream = createGunzip({ chunkSize: 64 * 1024 }).on('data', (chunk) => unpacked.push(chunk));
  const ended = finished(stream).catch((error: Error) => error);
  for await (const chunk of chunks) {
    await Promise.race([new Promise((resolve) => stream.write(chunk, resolve)), ended]);
    yield* unpacked.splice(0);
    if (stream.destroyed) break;
  }
  stream.end();
  const failure = await ended;
  yield* unpacked;
  if (failure) throw new Error(`the gzip data is damaged: ${failure.message}`);
}

/** The bytes as they are, or unpacked if they are gzip. Standard input has no name to tell by. */
export async function* unpacked(input: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const chunks = input[Symbol.asyncIterator]();
  const { done, value: first } = await chunks.next();
  if (done) return;
  async function* whole(): AsyncGenerator<Buffer> {
    yield first;
    yield* { [Symbol.asyncIterator]: () => chunks };
  }
  yield* MAGIC.equals(first.subarray(0, MAGIC.length)) ? gunzip(whole()) : whole();
}
