import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { sql } from 'kysely';
import { describe, expect, test } from 'vitest';
import type { AuditRecord } from '../../src/audit/record.ts';
import { type Database, openDatabase } from '../../src/audit/store/database.ts';
import { readExpired } from '../../src/audit/store/expired.ts';
import { TEMPORARY } from '../../src/audit/store/location.ts';
import { prune } from '../../src/audit/store/prune.ts';
import { applyRetention } from '../../src/audit/store/retention.ts';
import { storeSource } from '../../src/audit/store/store-source.ts';
import { addRecords } from '../../src/audit/store/write.ts';
import { ROOT } from '../harness/paths.ts';
import { query } from './postgres.ts';
import { call, event, START } from './sample-trail.ts';
import { entriesOf, listed, open, useDatabases } from './sources.ts';

const DAY_MS = 86_400_000;
const FIXTURES = join(ROOT, 'test/audit/stores-0.1.0');
const range = (first: number, last: number) => Array.from({ length: last - first + 1 }, (_, index) => first + index);
const seal = (seq: number) => event(seq, 'seal' as never);

async function pruneBefore(database: Database, time: number, step?: number) {
  for await (const _ of prune(database, time, step));
}

async function retain(database: Database, now: number, mayCatchUp = false) {
  const steps = applyRetention(database, { retentionMs: 90 * DAY_MS, now, mayCatchUp });
  for (;;) {
    const { done, value } = await steps.next();
    if (done) return value;
  }
}

async function seqsIn({ db }: Database) {
  return (await db.selectFrom('usher_records').select('seq').orderBy('seq').execute()).map(({ seq }) => seq);
}

const gapsIn = async (database: Database) =>
  (await storeSource(database).continuity({})).gaps.map(({ firstSeq, lastSeq }) => [firstSeq, lastSeq]);

describe.each(useDatabases())('retention on %s', (name, newStore) => {
  async function storeOf(records: readonly AuditRecord[]) {
    const database = await open(await newStore());
    await addRecords(database, entriesOf(records));
    return database;
  }

  test('removes old calls and their users, but no events, and reports no gap for them', async () => {
    const leaver = { username: 'former-contractor', groups: [] };
    const database = await storeOf([event(1, 'start'), call(2, { user: leaver }), call(3), call(4), call(6)]);
    await pruneBefore(database, START + 4000);

    const source = storeSource(database);
    expect((await listed(source, { events: true })).map(({ seq }) => seq)).toEqual([1, 4, 6]);
    expect(await source.continuity({})).toMatchObject({ covers: { first: call(4).time }, gaps: [{ firstSeq: 5 }] });
    const facets = await database.db.selectFrom('usher_facets').selectAll().execute();
    expect(JSON.stringify(facets)).not.toContain(leaver.username);
  });

  test('hides no gap that reaches past its cutoff, and makes none in a run that lacks its start', async () => {
    const database = await storeOf([...range(2, 30), ...range(92, 120)].map((seq) => call(seq)));
    await pruneBefore(database, START + 30_500, 7);
    expect(await gapsIn(database)).toEqual([
      [1, 1],
      [31, 91],
    ]);
    expect(await readExpired(database)).toEqual([
      { instance: call(1).instance, first: 2, last: 30, firstTime: START + 2000, lastTime: START + 30_000 },
    ]);
  });

  test('leaves the newest old seal as a witness, with the calls that wait for the next', async () => {
    const database = await storeOf([event(1, 'start'), call(2), seal(3), call(4), seal(5), call(6), seal(7), call(8)]);
    await pruneBefore(database, START + 6500);
    expect(await seqsIn(database)).toEqual([1, 5, 6, 7, 8]);
    // The run was killed, so no seal will ever follow its last call.
    await pruneBefore(database, START + 9000);
    expect(await seqsIn(database)).toEqual([1, 7]);
    expect(await readExpired(database)).toMatchObject([
      { first: 2, last: 6 },
      { first: 8, last: 8 },
    ]);
  });

  test('loses at most a day to a clock that is a year ahead, however often it starts, and still sees gaps', async () => {
    const now = Date.now();
    const daysOld = (seq: number) => call(seq, { time: new Date(now - (100.5 - seq) * DAY_MS).toISOString() });
    const database = await storeOf(range(1, 100).map(daysOld));
    for (const _start of [1, 2, 3])
      expect((await retain(database, now + 365 * DAY_MS))?.lagMs).toBeGreaterThan(363 * DAY_MS);
    expect(await seqsIn(database)).toEqual(range(12, 100));

    await sql`delete from usher_records where seq = 50`.execute(database.db);
    expect(await retain(database, now)).toMatchObject({ removed: 0, lagMs: 0 });
    expect(await gapsIn(database)).toEqual([[50, 50]]);
  });

  test('catches up after a long stop, by a day at each pass', async () => {
    const database = await storeOf([]);
    const later = Date.now() + 2.5 * DAY_MS;
    const lags = [];
    for (const _pass of [1, 2, 3]) lags.push(Math.ceil(((await retain(database, later, true))?.lagMs ?? 0) / DAY_MS));
    expect(lags).toEqual([2, 1, 0]);
  });

  async function oldStore() {
    const store = await newStore();
    if (name === 'SQLite') writeFileSync(store, gunzipSync(readFileSync(join(FIXTURES, 'sqlite.db.gz'))));
    else await query(store, readFileSync(join(FIXTURES, 'postgres.sql'), 'utf8'));
    return store;
  }

  test("a store of 0.1.0 reads the same before and after this version's additions, and stays version 1", async () => {
    const store = await oldStore();
    async function read(database: Database) {
      const source = storeSource(database);
      const { counts, covers, gaps } = await source.stats({});
      const page = await source.page({ events: true }, { order: 'asc', limit: 50 });
      return { counts, covers, gaps, page, reconciled: await source.reconcile({}) };
    }
    const untouched = await open(store, 'read');
    const before = await read(untouched);
    expect(untouched.has('expired')).toBe(false);
    expect(before).toMatchObject({ counts: { total: 4 }, gaps: [{ firstSeq: 6, lastSeq: 6 }] });
    expect(before.page.map(({ record }) => record.seq)).toEqual([1, 4, 5, 7, 8, 1, 2]);
    expect([before.page[1]?.request?.stored, before.page[4]?.text]).toEqual([true, expect.stringContaining('Zoë')]);

    const upgraded = await open(store, 'serve');
    expect([upgraded.has('expired'), await read(upgraded)]).toEqual([true, before]);
    expect(await upgraded.db.selectFrom('usher_migrations').select('version').execute()).toEqual([{ version: 1 }]);
    await pruneBefore(upgraded, START + 7.5 * DAY_MS);
    expect(await gapsIn(upgraded)).toEqual([[6, 6]]);
  });

  test('a mark that 0.1.0 left in the future hides no gap after the upgrade', async () => {
    const database = await open(await oldStore());
    await sql`update usher_retention set expired_before = ${Date.now() + 365 * DAY_MS}`.execute(database.db);
    const time = new Date(Date.now() + 1000).toISOString();
    await addRecords(database, entriesOf([1, 3].map((seq) => call(seq, { instance: 'new/1', time }))));
    expect(await gapsIn(database)).toEqual([[2, 2]]);
  });
});

test('whatever is missing, and however the clock stepped, retention changes no gap and marks just what it removed', async () => {
  const database = await openDatabase(TEMPORARY, 'import');
  const second = fc.integer({ min: 0, max: 40 });
  const slots = fc.array(fc.option(fc.record({ second, kind: fc.constantFrom('call', 'call', 'seal', 'settings') })), {
    maxLength: 30,
    size: 'max',
  });
  const property = fc.asyncProperty(slots, fc.array(second, { minLength: 1, maxLength: 3 }), async (run, cutoffs) => {
    for (const table of ['usher_records', 'usher_expired'] as const) await database.db.deleteFrom(table).execute();
    const records = run.flatMap((slot, index) => {
      const time = new Date(START + (slot?.second ?? 0) * 1000).toISOString();
      if (!slot) return [];
      return { ...(slot.kind === 'call' ? call(index + 1) : event(index + 1, slot.kind as never)), time };
    });
    await addRecords(database, entriesOf(records));
    const gaps = await gapsIn(database);
    for (const cutoff of cutoffs) await pruneBefore(database, START + cutoff * 1000, 4);

    const kept = await seqsIn(database);
    const removed = records.filter(({ seq }) => !kept.includes(seq));
    expect((await gapsIn(database)).sort()).toEqual(gaps.sort());
    expect((await readExpired(database)).flatMap(({ first, last }) => range(first, last))).toEqual(
      removed.map(({ seq }) => seq),
    );
    expect(removed.filter(({ time }) => Date.parse(time) >= START + Math.max(...cutoffs) * 1000)).toEqual([]);
  });
  await fc.assert(property, { seed: 13, numRuns: 40 }).finally(database.close);
});
