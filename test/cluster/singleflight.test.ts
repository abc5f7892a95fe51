import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { singleflight } from '../../src/cluster/singleflight.ts';

test('callers share the next read, never one that is under way, even when that one fails', async () => {
  const shared = singleflight<number>();
  let reads = 0;
  async function read() {
    const number = ++reads;
    await setImmediate();
    if (number === 1) throw new Error('first');
    return number;
  }
  const burst = [1, 2, 3].map(() => shared('a', read).catch(({ message }) => message));
  expect(await Promise.all(burst)).toEqual(['first', 2, 2]);
  expect(await shared('a', read)).toBe(3);
});
