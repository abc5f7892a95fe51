// Many connections, and bodies at the limits. The cap on memory is the chart's limit.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { request } from '../../test/harness/http.ts';
import { job, review } from '../../test/harness/objects.ts';
import { ROOT } from '../../test/harness/paths.ts';
import { load, verify } from '../load.ts';
import { atMost, type Figure, memoryOf, round } from '../measure.ts';
import { startUsher } from '../servers.ts';
import { JOB_CREATES } from '../workloads.ts';

const LIMIT_MIB = Number.parseInt(
  parse(readFileSync(join(ROOT, 'manifests/chart/values.yaml'), 'utf8')).resources.limits.memory,
  10,
);
const NEARLY_8_MIB = 8 * 1024 * 1024 - 2000;
const SENDERS = 50;

const carrying = (json: string): Buffer =>
  Buffer.from(JSON.stringify(review(job('a', { spec: { extra: 'HERE' } }))).replace('"HERE"', json));
const entries = (count: number, make: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => make(index)).join();

const BODIES: Record<string, { body: Buffer; statuses: number[] }> = {
  '8 MiB of text': { body: carrying(`"é${'x'.repeat(NEARLY_8_MIB)}"`), statuses: [200, 429] },
  '8 MiB of distinct keys': {
    body: carrying(`[${entries(290_000, (index) => `{"key-${index}":"${`${index}`.padEnd(9)}"}`)}]`),
    statuses: [200, 429],
  },
  '8 MiB of empty objects': { body: carrying(`[${'{},'.repeat(NEARLY_8_MIB / 3)}{}]`), statuses: [413, 429] },
  '4 million levels of nesting': {
    body: carrying('['.repeat(NEARLY_8_MIB / 2) + ']'.repeat(NEARLY_8_MIB / 2)),
    statuses: [400, 429],
  },
};

export async function* figures(): AsyncGenerator<Figure> {
  // In a container, Node gives its heap half of the memory limit.
  const usher = await startUsher([], [`--max-old-space-size=${LIMIT_MIB / 2}`]);
  try {
    const { rate, p99Ms } = await load(usher, JOB_CREATES[0], 10, 1000);
    yield atMost(
      '1,000 connections, no error',
      memoryOf(usher.pid, 'VmHWM'),
      LIMIT_MIB,
      `MiB, ${round(rate)} a second, p99 ${round(p99Ms)} ms`,
    );

    for (const [name, { body, statuses }] of Object.entries(BODIES)) {
      const post = async (): Promise<void> => {
        const { status = 0 } = await request(usher.url('mutate'), { ca: usher.ca, body });
        if (!statuses.includes(status)) throw new Error(`${name} got ${status}`);
      };
      await post();
      const started = performance.now();
      await post();
      const alone = performance.now() - started;
      for (let wave = 0; wave < 5; wave++) await Promise.all(Array.from({ length: SENDERS }, post));
      yield atMost(
        `${name}, ${SENDERS} at once`,
        memoryOf(usher.pid, 'VmHWM'),
        LIMIT_MIB,
        `MiB; one alone: ${statuses[0]} in ${round(alone)} ms`,
      );
    }
    await verify(usher, JOB_CREATES[0]);
  } finally {
    await usher.stop();
  }
}
