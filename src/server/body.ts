// Reads a request's JSON within limits on its size, and on the size of all requests together.

import type { IncomingMessage, ServerResponse } from 'node:http';
import { parseBounded } from './bounded-json.ts';
import { HttpError } from './http-error.ts';

const MIB = 1024 * 1024;
/** An UPDATE carries two objects, and the API server takes up to 3 MiB for each. */
const MAX_BODY_BYTES = 8 * MIB;
/** Larger bodies share one budget until they are answered, so they can neither exhaust memory nor starve the rest. */
const SMALL_BODY_BYTES = 64 * 1024;
const LARGE_BODIES_BUDGET = 32 * MIB;

const TOO_LARGE = new HttpError(413, `the body is larger than ${MAX_BODY_BYTES / MIB} MiB`);
const TOO_MANY = new HttpError(429, 'too many large bodies at once; try again');
const CUT_SHORT = new HttpError(400, 'the body was cut short');

/** Makes room for a body of this size so far, or says why there is none. */
type Reserve = (bytes: number) => HttpError | undefined;

function checkHeaders({ headers }: IncomingMessage): void {
  if (!/^application\/json\s*(;|$)/i.test(headers['content-type'] ?? '')) {
    throw new HttpError(415, 'the content type must be application/json');
  }
  if ((headers['content-encoding'] ?? 'identity') !== 'identity')
    throw new HttpError(415, 'the body must not be compressed');
}

function collect(request: IncomingMessage, reserve: Reserve): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    let chunks: Buffer[] | undefined = [];
    let size = 0;
    const refuse = (error: HttpError | undefined): void => {
      if (!error) return;
      chunks = undefined;
      reject(error);
    };
    refuse(reserve(Number(request.headers['content-length'] ?? 0)));
    request.on('data', (chunk: Buffer) => {
      if (!chunks) return;
      chunks.push(chunk);
      size += chunk.length;
      refuse(reserve(size));
    });
    request.on('end', () => {
      if (chunks) resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks, size));
      chunks = undefined;
    });
    request.on('error', () => refuse(CUT_SHORT));
  });
}

function shareOf(budget: { free: number }, { socket }: IncomingMessage, response: ServerResponse): Reserve {
  let held = 0;
  const hold = (bytes: number): void => {
    [budget.free, held] = [budget.free + held - bytes, bytes];
  };
  const release = (): void => {
    socket.off('close', release);
    hold(0);
  };
  return (bytes) => {
    if (bytes <= SMALL_BODY_BYTES || bytes <= held) return undefined;
    if (bytes > MAX_BODY_BYTES) return TOO_LARGE;
    if (bytes > budget.free + held) return TOO_MANY;
    if (!held) {
      response.once('close', release);
      // A response that is queued behind another gets no event when the connection ends.
      socket.once('close', release);
    }
    hold(bytes);
    return undefined;
  };
}

export function createBodyReader(): (request: IncomingMessage, response: ServerResponse) => Promise<unknown> {
  const budget = { free: LARGE_BODIES_BUDGET };
  return (request, response) => {
    checkHeaders(request);
    // The caller left while its token was checked, so no event would ever end the read.
    if (request.socket.destroyed) throw CUT_SHORT;
    return collect(request, shareOf(budget, request, response)).then(parseBounded);
  };
}
