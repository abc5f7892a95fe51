import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { USHER } from '../test/harness/paths.ts';

/** One line of the report. `met` is absent for a figure that has no goal. */
export interface Figure {
  what: string;
  measured: string;
  goal?: string;
  met?: boolean;
}

export function atMost(what: string, value: number, limit: number, unit: string): Figure {
  return { what, measured: `${round(value)} ${unit}`, goal: `<= ${round(limit)}`, met: value <= limit };
}

export function atLeast(what: string, value: number, limit: number, unit: string): Figure {
  return { what, measured: `${round(value)} ${unit}`, goal: `>= ${round(limit)}`, met: value >= limit };
}

export function round(value: number): string {
  return value.toLocaleString('en-US', value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

/** A running process's resident memory in MiB: now (`VmRSS`) or at its peak (`VmHWM`). */
export function memoryOf(pid: number | undefined, field: 'VmRSS' | 'VmHWM' = 'VmRSS'): number {
  return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}

/** Runs `usher` as a whole process. Of its output, only the number of lines and the start are kept. */
export async function timeUsher(args: string[]) {
  const started = performance.now();
  const child = spawn(USHER, args, { stdio: ['ignore', 'pipe', 'pipe'] });
  const result = { lines: 0, head: '', stderr: '', peakMiB: 0 };
  child.stdout.on('data', (chunk: Buffer) => {
    result.head ||= chunk.toString();
    for (let at = chunk.indexOf(10); at >= 0; at = chunk.indexOf(10, at + 1)) result.lines++;
  });
  child.stderr.on('data', (chunk) => {
    result.stderr += chunk;
  });
  const sampler = setInterval(() => {
    result.peakMiB = memoryOf(child.pid, 'VmHWM') || result.peakMiB;
  }, 20);
  child.on('exit', () => clearInterval(sampler));
  const [code] = await once(child, 'close');
  return { ...result, code: code as number, seconds: (performance.now() - started) / 1000 };
}
