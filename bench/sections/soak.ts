// Minutes at full load, with every workload in turn.

import { existsSync, readFileSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, scratch } from '../../test/harness/paths.ts';
import { until } from '../../test/harness/processes.ts';
import { load } from '../load.ts';
import { atMost, type Figure, memoryOf, round } from '../measure.ts';
import { ALL_WORKLOADS, startForAllWorkloads } from '../workload-shapes.ts';

const ROUNDS = Number(process.env.ROUNDS ?? 10);
const SECONDS_EACH = 2;

export const optional = true;

async function heapAfterCollection(pid: number, file: string): Promise<number> {
  rmSync(file, { force: true });
  process.kill(pid, 'SIGUSR2');
  return Number(await until('the heap probe', () => existsSync(file) && readFileSync(file, 'utf8'))) / 2 ** 20;
}

export async function* figures(): AsyncGenerator<Figure> {
  process.env.HEAP_FILE = join(scratch(), 'heap');
  const usher = await startForAllWorkloads(['--expose-gc', '--import', join(ROOT, 'bench/heap-probe.mjs')]);
  const heap: number[] = [];
  let requests = 0;
  try {
    while (heap.length < ROUNDS) {
      for (const workload of ALL_WORKLOADS) {
        requests += (await load(usher, workload, SECONDS_EACH)).requests;
        truncateSync(usher.auditFile);
      }
      heap.push(await heapAfterCollection(usher.pid, process.env.HEAP_FILE));
    }
    if (/^usher_audit_dropped_total\S* [^0]/m.test(await usher.metrics()))
      throw new Error('audit records were dropped');
    yield { what: 'Requests, with no error and no dropped record', measured: round(requests) };
    yield { what: 'Heap after each round and a collection, MiB', measured: heap.map(round).join(' ') };
    yield atMost('  last against second', heap[ROUNDS - 1] / heap[1], 1.1, 'times');
    yield atMost('Peak memory', memoryOf(usher.pid, 'VmHWM'), 140, 'MiB');
  } finally {
    await usher.stop();
  }
}
