import { pipeline } from 'node:stream';
import { decodingStream } from '../../kube/text-decoding.ts';

/** A line of more characters is handed on in parts: an export may be a single line of any length. */
const MAX_HELD_LENGTH = 1024 * 1024;

export interface Lines {
  /** Lines that have ended. The first is the last part of a line if the previous `Lines` had a `part`. */
  ended: string[];
  /** A part of a long line that has not ended yet. */
  part?: string;
}

/** The lines of each chunk. The text is UTF-8, unless a byte order mark says UTF-16. */
export async function* linesOf(chunks: AsyncIterable<Buffer>): AsyncGenerator<Lines> {
  let rest = '';
  let inLongLine = false;
  for await (const text of pipeline(chunks, decodingStream(), () => undefined)) {
    const ended = (text as string).split('\n');
    ended[0] = rest + ended[0];
    rest = ended.pop() ?? '';
    const part = rest.length > MAX_HELD_LENGTH ? rest : undefined;
    if (!ended.length && !part) continue;
    inLongLine = part !== undefined;
    if (inLongLine) rest = '';
    yield { ended, part };
  }
  if (rest || inLongLine) yield { ended: [rest] };
}
