// Reads a request's JSON within limits on size, shape and the memory of all requests together.

import type { IncomingMessage } from 'node:http';

const MIB = 1024 * 1024;
/** An UPDATE carries two objects, and the API server takes up to 3 MiB for each. */
const MAX_BODY_BYTES = 8 * MIB;
/** The API server's own limit for an object, and the few levels of the review around it. */
const MAX_DEPTH = 10_010;
/** Parsed, a value costs up to 100 bytes. A real object has one for every 15 bytes or more. */
const MAX_VALUES = 600_000;
/** Larger bodies share one budget, so that they can neither exhaust memory nor starve the usual ones. */
const SMALL_BODY_BYTES = 64 * 1024;
const LARGE_BODIES_BUDGET = 32 * MIB;

/** The message is for the client, and never quotes the body. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const [QUOTE, BACKSLASH, COMMA] = Buffer.from('"\\,');
/** How each byte outside a string changes the depth. */
const DEPTH_STEPS = Int8Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(byte);
  return Number('[{'.includes(character)) - Number(']}'.includes(character));
});

function endOfString(bytes: Buffer, start: number): number {
  let position = start + 1;
  while (position < bytes.length && bytes[position] !== QUOTE) position += bytes[position] === BACKSLASH ? 2 : 1;
  return position;
}

/** `JSON.parse` has no limits, and 8 MiB of brackets would cost it a second and 400 MiB. */
function checkShape(bytes: Buffer): void {
  let depth = 0;
  let values = 0;
  for (let position = 0; position < bytes.length && depth <= MAX_DEPTH; position++) {
    const byte = bytes[position] ?? 0;
    const step = DEPTH_STEPS[byte] ?? 0;
    depth += step;
    if (byte === QUOTE) position = endOfString(bytes, position);
    else if (byte === COMMA || step > 0) values++;
  }
  if (depth > MAX_DEPTH) throw new HttpError(400, `the body nests deeper than ${MAX_DEPTH} levels`);
  if (values > MAX_VALUES) throw new HttpError(413, `the body has more than ${MAX_VALUES} values`);
}

/** Counting by native search is several times faster than `checkShape`, and spares all usual bodies from it. */
function mayBreakLimits(text: string): boolean {
  if (text.length <= MAX_DEPTH) return false;
  if (text.length > MAX_VALUES) return true;
  let openings = 0;
  for (const bracket of '[{') {
    for (let at = text.indexOf(bracket); at >= 0; at = text.indexOf(bracket, at + 1)) openings++;
  }
  return openings > MAX_DEPTH;
}

function parse(bytes: Buffer): unknown {
  const text = bytes.toString();
  if (mayBreakLimits(text)) checkShape(bytes);
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the text around the fault.
    throw new HttpError(400, text ? 'the body is not valid JSON' : 'the body is empty');
  }
}

function checkHeaders({ headers }: IncomingMessage): void {
  if (!/^application\/json\s*(;|$)/i.test(headers['content-type'] ?? '')) {
    throw new HttpError(415, 'the content type must be application/json');
  }
  if ((headers['content-encoding'] ?? 'identity') !== 'identity')
    throw new HttpError(415, 'the body must not be compressed');
}

export function createBodyReader(): (request: IncomingMessage) => Promise<unknown> {
  let reserved = 0;

  function reserve(size: number, held: number): HttpError | undefined {
    if (size > MAX_BODY_BYTES) return new HttpError(413, `the body is larger than ${MAX_BODY_BYTES / MIB} MiB`);
    if (reserved - held + size > LARGE_BODIES_BUDGET)
      return new HttpError(429, 'too many large bodies at once; try again');
    reserved += size - held;
    return undefined;
  }

  function collect(request: IncomingMessage): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      let chunks: Buffer[] | undefined = [];
      let size = 0;
      let held = 0;
      const settle = (result: Buffer | HttpError): void => {
        [reserved, held, chunks] = [reserved - held, 0, undefined];
        if (result instanceof HttpError) reject(result);
        else resolve(result);
      };
      const expect = (bytes: number): void => {
        if (bytes <= SMALL_BODY_BYTES || bytes <= held) return;
        const refusal = reserve(bytes, held);
        if (refusal) settle(refusal);
        else held = bytes;
      };
      expect(Number(request.headers['content-length'] ?? 0));
      request.on('data', (chunk: Buffer) => {
        if (!chunks) return;
        chunks.push(chunk);
        size += chunk.length;
        expect(size);
      });
      request.on(
        'end',
        () => chunks && settle(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks, size)),
      );
      request.on('error', () => settle(new HttpError(400, 'the body was cut short')));
    });
  }

  return (request) => {
    checkHeaders(request);
    return collect(request).then(parse);
  };
}
