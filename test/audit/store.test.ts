import { copyFileSync, existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { describe, expect, test } from 'vitest';
import { parseLocation } from '../../src/audit/store/location.ts';
import { storeSource } from '../../src/audit/store/store-source.ts';
import { addRecords } from '../../src/audit/store/write.ts';
import { recordPage } from '../../src/audit/ui/record-page.ts';
import { retentionOption } from '../../src/cli/audit/retention-option.ts';
import { scratch } from '../harness/paths.ts';
import { usher } from '../harness/usher.ts';
import { call, jsonLines, START, sampleTrail } from './sample-trail.ts';
import { entriesOf, listed, open, useDatabases } from './sources.ts';
import { logFile, parseLines } from './trail-files.ts';

const DAY_MS = 86_400_000;

describe.each(useDatabases())('a store on %s', (_name, newStore) => {
  test('takes each record once, from imports that run at once and from a repeat', async () => {
    const [store, text] = [await newStore(), jsonLines([...sampleTrail(1200)])];
    const args = ['audit', 'import', '--store', store, '--file', logFile(text)];
    const racing = await Promise.all([usher(args), usher(args)]);
    expect(racing.map(({ stdout, stderr }) => stdout + stderr).sort()).toEqual([
      'Added 0 records; 1,202 already in the store.\n',
      'Added 1,202 records; 0 already in the store.\n',
    ]);
    expect((await usher(['audit', 'list', '--store', store, '-o', 'json', '--dry-runs', '--events'])).stdout).toBe(
      text,
    );
  });

  test('reports an import that conflicts with what it has, and keeps its own', async () => {
    const store = await newStore();
    const [first, second, third] = [call(1), call(2), call(3)];
    const database = await open(store);
    await addRecords(database, entriesOf([first, second, third]));
    const altered = { ...first, user: { username: 'bob', groups: [] } };
    const [sameSeq, reordered] = [call(2), Object.fromEntries(Object.entries(third).reverse())];
    const file = logFile(jsonLines([altered, sameSeq, reordered, call(4)]));

    const { code, stdout, stderr } = await usher(['audit', 'import', '--store', store, '--file', file]);
    expect([code, stdout]).toEqual([1, 'Added 1 record; 1 already in the store.\n']);
    expect(stderr).toMatch(new RegExp(`^2 records not added.*\n  ${first.id} \\(seq 1 of .*\n  ${sameSeq.id} `));
    expect((await listed(storeSource(database))).slice(0, 3)).toEqual([first, second, third]);
  });

  test('lets a record as it was written replace a copy that a log pipeline rewrote, but not the reverse', async () => {
    const database = await open(await newStore());
    const [exact] = entriesOf([call(1)]);
    const copy = { ...exact, text: JSON.stringify({ stream: 'stdout', ...exact.record }), rewritten: true as const };
    for (const entry of [copy, exact, copy])
      expect(await addRecords(database, [entry])).toMatchObject({ conflicts: 0 });
    const rows = await database.db.selectFrom('usher_records').select(['record', 'rewritten']).execute();
    expect(rows).toEqual([{ record: exact.text, rewritten: 0 }]);
  });

  test('is not created or altered by reading', async () => {
    const store = await newStore();
    for (const _attempt of [1, 2])
      await expect(open(store, 'read')).rejects.toThrow(/no such file|not an audit store yet/);
    expect(existsSync(store)).toBe(false);
  });

  test('is refused once a newer version has migrated it, even by a writer that has it open', async () => {
    const store = await newStore();
    const database = await open(store);
    await sql`insert into usher_migrations values (99, 0)`.execute(database.db);
    const refusal = 'written by a newer kube-usher (store version 99; this one knows 1)';
    await expect(open(store, 'read')).rejects.toThrow(refusal);
    await expect(open(store, 'serve')).rejects.toThrow(refusal);
    await expect(addRecords(database, entriesOf([call(1)]))).rejects.toThrow(refusal);
  });

  test('shows a row that was deleted by hand as a gap', async () => {
    const database = await open(await newStore());
    await addRecords(database, entriesOf([call(1), call(2), call(3)]));
    await sql`delete from usher_records where seq = 2`.execute(database.db);
    expect((await storeSource(database).continuity({})).gaps).toMatchObject([{ firstSeq: 2, lastSeq: 2 }]);
  });

  test('pages both ways without losing a record, and its timeline adds up', async () => {
    const database = await open(await newStore());
    const records = Array.from({ length: 120 }, (_, index) =>
      call(index + 1, { time: new Date(START + (index >> 4) * DAY_MS).toISOString() }),
    );
    await addRecords(database, entriesOf(records));
    const source = storeSource(database);
    const first = await recordPage(source, {}, { order: 'desc' });
    const second = await recordPage(source, {}, { order: 'desc', after: first.older });
    const third = await recordPage(source, {}, { order: 'desc', after: second.older });
    expect([first, second, third].flatMap(({ entries }) => entries.map(({ record }) => record))).toEqual(
      records.toReversed(),
    );
    expect([first.newer, third.older]).toEqual([undefined, undefined]);
    expect(await recordPage(source, {}, { order: 'asc', after: second.newer })).toEqual(first);
    const { timeline } = await source.stats({});
    expect(timeline.map(({ outcomes }) => outcomes.mutated).filter(Boolean)).toEqual([...Array(7).fill(16), 8]);
  });
});

test('an SQLite store is private, and after an import its one file can be handed on', async () => {
  const [store, copy] = [join(scratch(), 'audit.db'), join(scratch(), 'copy.db')];
  await usher(['audit', 'import', '--store', store, '--file', '-'], { input: jsonLines([call(1)]) });
  copyFileSync(store, copy);
  expect(parseLines((await usher(['audit', 'list', '--store', copy, '-o', 'json'])).stdout)).toHaveLength(1);
  expect(statSync(store).mode & 0o777).toBe(0o600);
});

test('a file that is no database is refused as a store, and left as it was', async () => {
  const text = jsonLines([call(1), call(2)]);
  const file = logFile(text);
  await expect(open(file)).rejects.toThrow(`${file}: file is not a database`);
  expect(readFileSync(file, 'utf8')).toBe(text);
});

test.each([
  'mysql://usher:planted@db/audit',
  'postgres:/usher:planted@db/audit',
  'usher:planted@db/audit',
  'host=db password=planted',
  'postgres://usher:planted/x@db/audit',
  'postgres://usher:12/planted@db/audit',
  'postgres://usher:12#planted@db/audit',
  'postgres://usher:12?planted=@db/audit',
])('the store %s is refused without being quoted', (text) => {
  expect(() => parseLocation(text)).toThrow(/^the store(?!.*planted)/);
});

test('retention is in days or weeks, so that 6m is not taken for minutes', () => {
  const parse = (text: string) => retentionOption().parseArg?.(text, undefined);
  expect(['90d', '2w', 'forever'].map(parse)).toEqual([90 * DAY_MS, 14 * DAY_MS, 0]);
  for (const text of ['6m', '90', '0d', '-1d']) expect(() => parse(text)).toThrow('Expected days or weeks');
});
