// A `StoreSource` whose every method runs in the audit service. answer.ts is the other end.

import type { Readable } from 'node:stream';
import type { StoreSource } from '../store/store-source.ts';
import { type AnswerLine, QUERY_PATH } from './names.ts';

/** The service sends something every few seconds while it works. */
const SILENCE_MS = 30_000;

export type ServiceGet = (path: string, query?: Record<string, string>) => Promise<Readable>;

/** Ends only with the answer's last line, so an answer that was cut short never passes for a whole one. */
async function* linesOf(opening: Promise<Readable>): AsyncGenerator<AnswerLine, never> {
  const body = (await opening).setEncoding('utf8');
  const watchdog = (): NodeJS.Timeout => setTimeout(() => body.destroy(new Error('it went silent')), SILENCE_MS);
  let timer = watchdog();
  let rest = '';
  let cause = 'it ended early';
  try {
    for await (const chunk of body as AsyncIterable<string>) {
      // A slow consumer, such as a pager, is not the service's silence.
      clearTimeout(timer);
      const lines = chunk.split('\n');
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? '';
      for (const line of lines) if (line) yield JSON.parse(line);
      timer = watchdog();
    }
  } catch (error) {
    cause = (error as Error).message;
  } finally {
    clearTimeout(timer);
  }
  throw new Error(`the audit service's answer is incomplete: ${cause}`);
}

/** Both a promise and a stream, since only the service knows which of the two a method returns. */
function call(get: ServiceGet, method: string, args: unknown[]): Promise<unknown> & AsyncIterable<unknown> {
  const lines = linesOf(get(`${QUERY_PATH}/${method}`, { args: JSON.stringify({ ...args }) }));
  async function next(): Promise<AnswerLine> {
    const { value: line } = await lines.next();
    // Reading on to the end leaves the connection fit for the next query.
    if (!('item' in line)) await lines.next().catch(() => undefined);
    if ('error' in line) throw new Error(`the audit service cannot read ${line.error}`);
    return line;
  }
  const first = next();
  const value = first.then((line) => ('value' in line ? line.value : undefined));
  value.catch(() => undefined);
  return Object.assign(value, {
    async *[Symbol.asyncIterator]() {
      try {
        for (let line = await first; 'item' in line; line = await next()) yield line.item;
      } finally {
        await lines.return(undefined as never);
      }
    },
  });
}

export function remoteSource(get: ServiceGet, close: () => void): StoreSource {
  // `then` must be absent, or awaiting the source would call it.
  const local: Record<string | symbol, unknown> = Object.fromEntries([
    ['then', undefined],
    ['close', async () => close()],
  ]);
  const methods = new Proxy(local, {
    get: (_, name) =>
      name in local || typeof name === 'symbol' ? local[name] : (...args: unknown[]) => call(get, name, args),
  });
  return methods as unknown as StoreSource;
}
