// Bytes to text as kubectl reads them: UTF-8, unless a byte order mark says UTF-16. The mark is dropped.

import type { Transform } from 'node:stream';
import { DecodeStream, decodeBuffer } from 'encoding-sniffer';

/** Only a byte order mark, of three bytes at most, outranks the transport layer's label. */
const OPTIONS = { transportLayerEncodingLabel: 'utf-8', maxBytes: 3 };

/** Invalid bytes become U+FFFD. */
export function decodeText(bytes: Buffer): string {
  return decodeBuffer(bytes, OPTIONS);
}

/** Takes bytes, and emits strings. */
export function decodingStream(): Transform {
  return new DecodeStream(OPTIONS);
}
