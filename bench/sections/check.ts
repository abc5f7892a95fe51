// `usher check` as a whole process: one file, many Jobs, and inputs that are large in other ways.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { blockText } from '../../src/manifest/render.ts';
import { job, node } from '../../test/harness/objects.ts';
import { ROOT, scratch } from '../../test/harness/paths.ts';
import { atMost, type Figure, median, round, timeUsher } from '../measure.ts';

const JOB_FILE = join(ROOT, 'examples/job.yaml');
const JOBS = 10_000;
const NODES = 5000;
const HEAD = 'apiVersion: v1\nkind: ConfigMap\n';
/** Ten times the input may cost a little more than ten times the time, since the heap grows with it. */
const MAX_GROWTH = 13;

function repeated(count: number, text: (index: number) => string): string {
  return Array.from({ length: count }, (_, index) => text(index)).join('');
}

function everydayJob(index: number) {
  const container = {
    name: 'migrate',
    image: 'registry.example.com/shop/migrate:1.4.2',
    args: ['--shard', `${index}`],
    env: [{ name: 'DATABASE', value: 'shop' }],
    resources: { requests: { cpu: '100m', memory: '128Mi' } },
  };
  return job(`migrate-${index}`, { metadata: { labels: { app: 'shop' } }, pod: { containers: [container] } });
}

function jobDocuments(count: number): string {
  return repeated(count, (index) => `---\n${blockText(everydayJob(index))}`);
}

function list(count: number, item: (index: number) => object) {
  return { apiVersion: 'v1', kind: 'List', items: Array.from({ length: count }, (_, index) => item(index)) };
}

/** A List is read item by item. The other two are single documents, a little under the limit on their tokens. */
const SHAPES: Record<string, [number, (count: number) => string]> = {
  'Jobs in one YAML List': [JOBS, (count) => blockText(list(count, everydayJob) as never)],
  'Jobs in one JSON List': [JOBS, (count) => JSON.stringify(list(count, everydayJob), null, 4)],
  'keys in one map': [50_000, (count) => `${HEAD}data:\n${repeated(count, (index) => `  k${index}: v\n`)}`],
  aliases: [30_000, (count) => `${HEAD}data:\n${repeated(count, (index) => `- &a${index} v\n- *a${index}\n`)}`],
};

function saved(text: string): string {
  const file = join(scratch(), 'input.yaml');
  writeFileSync(file, text);
  return file;
}

async function timeCheck(args: string[], leastLines = 1): ReturnType<typeof timeUsher> {
  const run = await timeUsher(['check', ...args]);
  if (run.code !== 0 || run.lines < leastLines) throw new Error(`check ${args.join(' ')} went wrong: ${run.stderr}`);
  return run;
}

export async function* figures(): AsyncGenerator<Figure> {
  const starts: number[] = [];
  while (starts.length < 11) starts.push((await timeCheck([JOB_FILE], 3)).seconds);
  const start = median(starts);
  yield atMost('one file, whole process', start * 1000, 300, 'ms');
  const growth = (what: string, large: number, small: number): Figure =>
    atMost(`  ${what}, less start-up`, (large - start) / Math.max(small - start, 0.001), MAX_GROWTH, 'times the time');

  const [many, few] = [saved(jobDocuments(JOBS)), saved(jobDocuments(JOBS / 10))];
  for (const format of ['diff', 'yaml', 'json', 'sarif']) {
    const { seconds, peakMiB } = await timeCheck([many, '-o', format], format === 'sarif' ? 1 : JOBS);
    yield atMost(`${round(JOBS)} Jobs, --output ${format}`, seconds, 10, `s, ${round(peakMiB)} MiB`);
    yield growth('against a tenth of them', seconds, (await timeCheck([few, '-o', format])).seconds);
  }

  for (const [shape, [count, make]] of Object.entries(SHAPES)) {
    const { seconds, peakMiB } = await timeCheck([saved(make(count))]);
    yield { what: `${round(count)} ${shape}`, measured: `${round(seconds)} s, ${round(peakMiB)} MiB` };
    yield growth('against a tenth of them', seconds, (await timeCheck([saved(make(count / 10))])).seconds);
  }

  const nodes = list(NODES, (index) => node(`node-${index}`, 'linux'));
  for (const [format, text] of Object.entries({ YAML: blockText(nodes as never), JSON: JSON.stringify(nodes) })) {
    const { seconds, peakMiB } = await timeCheck([JOB_FILE, '--objects', saved(text)], 3);
    yield {
      what: `one file, ${round(NODES)} nodes in ${format}`,
      measured: `${round(seconds)} s, ${round(peakMiB)} MiB`,
    };
  }
}
