// The audit service on a store that is already large: how fast it takes records, and how fast it answers.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { RECORDS_PATH } from '../src/audit/service/names.ts';
import { filterOf } from '../src/audit/ui/query.ts';
import { jsonLines, START, sampleTrail } from '../test/audit/sample-trail.ts';
import { startService } from '../test/audit/service.ts';
import { atLeast, atMost, type Figure, median, memoryOf } from './measure.ts';

/** As many as a replica sends at once when it is busy. */
const RECORDS_PER_POST = 2500;
const REPLICAS = 2;

function bodiesOf(count: number): string[] {
  const records = [...sampleTrail(count, { days: 1, namespaces: 200, start: START + 30 * 86_400_000 })];
  for (const record of records) Object.assign(record, { id: randomUUID(), instance: `${record.instance}-later` });
  return Array.from({ length: Math.ceil(records.length / RECORDS_PER_POST) }, (_, index) =>
    jsonLines(records.slice(index * RECORDS_PER_POST, (index + 1) * RECORDS_PER_POST)),
  );
}

/** `pages` are filters, as the page's URL spells them. */
export async function* serviceFigures(store: string, count: number, pages: readonly string[]): AsyncGenerator<Figure> {
  const bodies = bodiesOf(count);
  const service = await startService(store);
  try {
    let added = 0;
    async function replica(): Promise<void> {
      for (let body = bodies.shift(); body; body = bodies.shift()) {
        const answer = await service.call(RECORDS_PATH, service.writeKey, body);
        added += answer.body.added;
      }
    }
    const started = performance.now();
    await Promise.all(Array.from({ length: REPLICAS }, replica));
    const seconds = (performance.now() - started) / 1000;
    assert.equal(added, count + REPLICAS);
    yield atLeast('the audit service takes, into that store', added / seconds, 10_000, 'records/s');

    const position = await service.source.lastPosition();
    const medians: number[] = [];
    for (const query of pages) {
      const runs: number[] = [];
      for (let run = 0; run < 5; run++) {
        const asked = performance.now();
        const page = await service.source.page(
          filterOf(new URLSearchParams(query), { time: Date.now(), position }, []),
          { order: 'desc', limit: 50 },
        );
        runs.push(performance.now() - asked);
        assert.equal(page.length, query.includes('no-such') ? 0 : 50);
      }
      medians.push(median(runs));
    }
    yield atMost(`a page from the service, slowest of ${pages.length} filters`, Math.max(...medians), 100, 'ms');
    assert.ok((await service.source.stats({})).counts.total > count);
    yield atMost('the audit service: peak memory', memoryOf(service.child.pid, 'VmHWM'), 200, 'MiB');
  } finally {
    await service.stop();
  }
}
