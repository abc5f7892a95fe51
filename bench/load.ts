// wrk on the second core, against a server on the first.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import jsonPatch from 'fast-json-patch';
import { request } from '../test/harness/http.ts';
import { ROOT, scratch } from '../test/harness/paths.ts';
import { run } from '../test/harness/processes.ts';
import { onPath } from '../test/harness/programs.ts';
import { median } from './measure.ts';
import type { Workload } from './workloads.ts';

const ROUNDS = 5;
const ROUND_SECONDS = 1;

export interface Target {
  /** The whole URL for a phase. */
  url(phase: string): string;
  ca: Buffer | string;
  /** Text that each right answer holds, where that is not the workload's own. */
  expected?: string;
}

export interface Load {
  requests: number;
  rate: number;
  p99Ms: number;
}

const files = new WeakMap<Workload, string>();

export async function load(target: Target, workload: Workload, seconds: number, connections = 16): Promise<Load> {
  if (!onPath('wrk')) throw new Error('the benchmark needs wrk on the PATH');
  const file = files.get(workload) ?? join(scratch(), 'reviews');
  if (!files.has(workload)) writeFileSync(file, `${workload.reviews.join('\n')}\n`);
  files.set(workload, file);
  const options = ['-t1', `-c${connections}`, `-d${seconds}s`, '--timeout=10s', '-s', join(ROOT, 'bench/load.lua')];
  const url = `${target.url(workload.phase)}?timeout=3s`;
  const { code, stdout, stderr } = await run('taskset', [
    '-c',
    '1',
    'wrk',
    ...options,
    url,
    '--',
    file,
    target.expected ?? workload.expected,
  ]);
  if (code) throw new Error(`wrk failed: ${stderr}`);
  const result = JSON.parse(stdout.trim().split('\n').at(-1) ?? '');
  if (result.failed || !result.requests)
    throw new Error(`${workload.name}: ${result.failed} of ${result.requests} answers were wrong`);
  return result;
}

/** Sends each review once, applies the patch, and checks the outcome in full. */
export async function verify(target: Target, { name, phase, reviews, isRight }: Workload): Promise<void> {
  for (const body of reviews) {
    const { response } = (await request(target.url(phase), { ca: target.ca, body })).body;
    const { uid, object } = JSON.parse(body).request;
    const patched = jsonPatch.applyPatch(object, JSON.parse(atob(response.patch ?? btoa('[]'))), true).newDocument;
    if (response.uid !== uid || !isRight(patched, response))
      throw new Error(`${name}: a wrong answer: ${JSON.stringify(response)}`);
  }
}

/** Alternates short rounds, so that drift in the machine's speed hits both alike. Returns medians. */
export async function compare(subject: Target, baseline: Target, workload: Workload) {
  await verify(subject, workload);
  const rounds: [Load, Load][] = [];
  for (let round = 0; round <= ROUNDS; round++) {
    rounds.push([await load(subject, workload, ROUND_SECONDS), await load(baseline, workload, ROUND_SECONDS)]);
  }
  const warm = rounds.slice(1);
  return {
    share: median(warm.map(([ours, theirs]) => ours.rate / theirs.rate)),
    rate: median(warm.map(([ours]) => ours.rate)),
    baselineRate: median(warm.map(([, theirs]) => theirs.rate)),
    p99Ms: median(warm.map(([ours]) => ours.p99Ms)),
    requests: rounds.reduce((sum, [ours]) => sum + ours.requests, 0),
  };
}
