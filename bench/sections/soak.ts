// Ten minutes at full load, with every workload in turn.

import { truncateSync } from 'node:fs';
import { load } from '../load.ts';
import { atMost, type Figure, memoryOf, round } from '../measure.ts';
import { startUsher } from '../servers.ts';
import { FACTS, JOB_CREATES, OTHER_WRITES } from '../workloads.ts';

const MINUTES = 10;
const WORKLOADS = [...JOB_CREATES, ...OTHER_WRITES];

export const optional = true;

export async function* figures(): AsyncGenerator<Figure> {
  const usher = await startUsher(FACTS);
  const memory: number[] = [];
  let requests = 0;
  try {
    for (let minute = 0; minute < MINUTES; minute++) {
      for (const workload of WORKLOADS) {
        requests += (await load(usher, workload, 60 / WORKLOADS.length)).requests;
        truncateSync(usher.auditFile);
      }
      memory.push(memoryOf(usher.pid));
    }
    if (/^usher_audit_dropped_total\S* [^0]/m.test(await usher.metrics()))
      throw new Error('audit records were dropped');
    yield { what: 'Requests, with no error and no dropped record', measured: round(requests) };
    yield { what: 'Memory after each minute, MiB', measured: memory.map(Math.round).join(' ') };
    yield atMost('  last against second', memory[MINUTES - 1] / memory[1], 1.1, 'times');
  } finally {
    await usher.stop();
  }
}
