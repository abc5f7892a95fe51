// JSON within limits on nesting and on the number of values.

import { HttpError } from './http-error.ts';

/** The API server's own limit for an object, and the few levels of the review around it. */
const MAX_DEPTH = 10_010;
/** Parsed, a value costs up to 100 bytes. A real object has one for every 15 bytes or more. */
const MAX_VALUES = 600_000;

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

export function parseBounded(bytes: Buffer): unknown {
  const text = bytes.toString();
  if (mayBreakLimits(text)) checkShape(bytes);
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the text around the fault.
    throw new HttpError(400, text ? 'the body is not valid JSON' : 'the body is empty');
  }
}
