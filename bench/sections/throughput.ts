// Requests a second on one core, as a share of what the floor reaches on the same requests in the same minute.

import { readFileSync, truncateSync } from 'node:fs';
import { compare } from '../load.ts';
import { atLeast, atMost, type Figure, memoryOf, round } from '../measure.ts';
import { startFloor } from '../servers.ts';
import { ALL_WORKLOADS, startForAllWorkloads } from '../workload-shapes.ts';
import { JOB_CREATES, kilobytesOf, USES_CAPTURED_REVIEWS } from '../workloads.ts';

/** For the three captured Jobs, and then for every other row. */
const CAPTURED_GOALS = [0.6, 0.75, 0.8];
const GOAL = 0.55;

function takeRecords(file: string): number {
  const bytes = readFileSync(file);
  truncateSync(file);
  let count = 0;
  for (let at = bytes.indexOf(10); at >= 0; at = bytes.indexOf(10, at + 1)) count++;
  return count;
}

export async function* figures(): AsyncGenerator<Figure> {
  const only = process.env.WORKLOAD ?? '';
  const [usher, floor] = [await startForAllWorkloads(), await startFloor()];
  try {
    yield { what: 'The three Job creates are', measured: USES_CAPTURED_REVIEWS ? 'captured' : 'generated' };
    for (const workload of ALL_WORKLOADS.filter(({ name }) => name.match(only))) {
      const kilobytes = kilobytesOf(workload);
      const { share, rate, baselineRate, p99Ms, requests } = await compare(usher, floor, workload);
      const records = takeRecords(usher.auditFile);
      if (!workload.expected.includes('allowed') && records < requests)
        throw new Error(`${records} records for ${requests} answers`);
      yield atLeast(
        `${workload.name}, ${kilobytes} kB`,
        share,
        CAPTURED_GOALS[JOB_CREATES.indexOf(workload)] ?? GOAL,
        `of the floor (${round(rate)} of ${round(baselineRate)} a second)`,
      );
      if (JOB_CREATES.includes(workload) && kilobytes < 100) yield atMost('  p99', p99Ms, 5, 'ms');
    }
    yield atMost(
      'Peak memory',
      memoryOf(usher.pid, 'VmHWM'),
      140,
      `MiB (floor: ${round(memoryOf(floor.pid, 'VmHWM'))})`,
    );
  } finally {
    await Promise.all([usher.stop(), floor.stop()]);
  }
}
