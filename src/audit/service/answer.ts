// Runs any method of the store's source for a remote caller. remote-source.ts is the other end.

import type { StoreSource } from '../store/store-source.ts';
import type { AnswerLine } from './names.ts';

export type Method = (...args: unknown[]) => Promise<unknown> | AsyncIterable<unknown>;

/** Returns undefined if there is no such query. */
export function methodOf(source: StoreSource, name: string): Method | undefined {
  const method: unknown = name !== 'close' && Object.hasOwn(source, name) && source[name as keyof StoreSource];
  return typeof method === 'function' ? method.bind(source) : undefined;
}

/** Arguments travel as an object, by position, since JSON would turn an `undefined` in a list into null. */
export function parseArguments(text: unknown): unknown[] | undefined {
  try {
    const given = JSON.parse(String(text));
    return Array.from({ length: 8 }, (_, position) => given[position]);
  } catch {
    return undefined;
  }
}

/** Never rejects: a failure is its last line. */
export async function* answerLines(run: () => ReturnType<Method>, label: string): AsyncGenerator<string> {
  const line = (content: AnswerLine): string => `${JSON.stringify(content)}\n`;
  try {
    const result = run();
    if (!(Symbol.asyncIterator in result)) return yield line({ value: await result });
    for await (const item of result) yield line({ item });
    yield line({ end: true });
  } catch (error) {
    yield line({ error: `${label}: ${(error as Error).message}` });
  }
}
