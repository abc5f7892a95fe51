import { StringDecoder } from 'node:string_decoder';

/** In characters. An API server's event can hold two objects of 3 MiB. */
export const MAX_LINE_LENGTH: number = 16 * 1024 * 1024;

/** The lines of each chunk. Of a line that is too long, little more than the limit is kept. */
export async function* linesOf(chunks: AsyncIterable<Buffer>): AsyncGenerator<string[]> {
  const decoder = new StringDecoder('utf8');
  let rest = '';
  for await (const chunk of chunks) {
    const lines = decoder.write(chunk).split('\n');
    if (rest.length <= MAX_LINE_LENGTH) rest += lines[0];
    if (lines.length === 1) continue;
    lines[0] = rest;
    rest = lines.pop() ?? '';
    yield lines;
  }
  rest += decoder.end();
  if (rest) yield [rest];
}
