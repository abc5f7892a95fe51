// The audit trail at a million records: 30 days of two replicas, in 200 namespaces.

import assert from 'node:assert/strict';
import { closeSync, openSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { jsonLines, START, sampleTrail } from '../../test/audit/sample-trail.ts';
import { startUi } from '../../test/audit/ui-server.ts';
import { scratch } from '../../test/harness/paths.ts';
import { serviceFigures } from '../audit-service.ts';
import { atLeast, atMost, type Figure, median, timeUsher } from '../measure.ts';

const RECORDS = 1_000_000;
const DAY_10 = new Date(START + 10 * 86_400_000).toISOString();
const PAGES = [
  '',
  'namespace=billing',
  'namespace=team-190&outcome=would-mutate',
  'rule=nodegroup-status&outcome=denied',
  `user=system:serviceaccount:ci:deployer&until=${DAY_10}`,
  'name=workers',
  'name=no-such-job',
];

function writeTrail(file: string): { visible: number; all: number } {
  const fd = openSync(file, 'w');
  const counts = { visible: 0, all: 0 };
  const batch: object[] = [];
  for (const record of sampleTrail(RECORDS, { days: 30, namespaces: 200 })) {
    counts.all++;
    if ('outcome' in record && !record.dryRun) counts.visible++;
    if (batch.push(record) === 10_000) writeSync(fd, jsonLines(batch.splice(0)));
  }
  writeSync(fd, jsonLines(batch));
  closeSync(fd);
  return counts;
}

async function* listFigures(file: string, visible: number): AsyncGenerator<Figure> {
  for (const output of ['table', 'json']) {
    const { code, lines, seconds, peakMiB } = await timeUsher(['audit', 'list', '--file', file, '--output', output]);
    assert.deepEqual([code, lines], [0, visible + Number(output === 'table')]);
    yield atLeast(`audit list of a file, as ${output}`, RECORDS / seconds, 200_000, 'records/s');
    yield atMost(`audit list of a file, as ${output}: peak memory`, peakMiB, 200, 'MiB');
  }
}

async function* pageFigures(store: string, visible: number): AsyncGenerator<Figure> {
  const ui = await startUi(['--store', store]);
  try {
    const get = await ui.signIn();
    const timed = async (path: string) => {
      const started = performance.now();
      const response = await get(path);
      assert.equal(response.status, 200);
      return { body: await response.json(), ms: performance.now() - started };
    };
    const first = await timed('overview');
    assert.deepEqual([first.body.counts.total, first.body.gaps.length], [visible, 1]);
    yield atMost("the page's overview, first load", first.ms, 1000, 'ms');
    yield atMost("the page's overview, of one namespace", (await timed('overview?namespace=billing')).ms, 1000, 'ms');

    const medians: number[] = [];
    for (const query of PAGES) {
      const runs = [];
      for (let run = 0; run < 5; run++) runs.push(await timed(`records?${query}`));
      assert.equal(runs[0]?.body.entries.length, query.includes('no-such') ? 0 : 50);
      medians.push(median(runs.map(({ ms }) => ms)));
    }
    yield atMost(`a page from the store, slowest of ${PAGES.length} filters`, Math.max(...medians), 100, 'ms');
  } finally {
    await ui.stop();
  }
}

export async function* figures(): AsyncGenerator<Figure> {
  const dir = scratch();
  const [file, store] = [join(dir, 'audit.log'), join(dir, 'audit.db')];
  const { visible, all } = writeTrail(file);
  yield* listFigures(file, visible);

  const imported = await timeUsher(['audit', 'import', '--file', file, '--store', store]);
  assert.ok(imported.head.startsWith(`Added ${all.toLocaleString('en-US')} records`), imported.stderr);
  yield atLeast('audit import into SQLite', RECORDS / imported.seconds, 20_000, 'records/s');
  yield atMost('audit import into SQLite: peak memory', imported.peakMiB, 200, 'MiB');
  yield* pageFigures(store, visible);
  yield* serviceFigures(store, RECORDS / 10, PAGES);
  rmSync(dir, { recursive: true });
}
