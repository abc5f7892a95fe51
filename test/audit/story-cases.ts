// An object's story from made-up writes, for what a real API server does only by chance.

import { expect, test } from 'vitest';
import { storyOf } from '../../src/audit/explain/story.ts';
import type { ApiRequest } from '../../src/audit/read/api-event.ts';
import { createLoader } from '../../src/audit/store/load.ts';
import { prune } from '../../src/audit/store/prune.ts';
import { storeSource } from '../../src/audit/store/store-source.ts';
import { addApiPeriod } from '../../src/audit/store/write.ts';
import { call, START } from './sample-trail.ts';
import { entriesOf, listed, open } from './sources.ts';

const at = (seconds: number) => new Date(START + seconds * 1000).toISOString();
const changedBy = (name: string) => [{ name, phase: 'mutate' as const, changed: true }];

function write(second: number, more: Partial<ApiRequest> = {}): ApiRequest {
  return {
    ...{ auditId: `a${second}`, time: at(second), endTime: at(second), user: call(1).user.username, verb: 'create' },
    ...{ group: 'batch', resource: 'jobs', namespace: 'shop', name: 'migrate', code: 201, stored: true },
    ...{ recordIds: [], failedOpen: [], webhooks: [], ...more },
  };
}

export function storyTests(newStore: () => Promise<string>) {
  async function hold(records: ReturnType<typeof call>[], requests: ApiRequest[]) {
    const database = await open(await newStore());
    const loader = createLoader(database);
    await loader.add({ entries: entriesOf(records), requests });
    await loader.add({ entries: [], requests: requests.slice(0, 5) });
    await loader.flush();
    if (requests.length) await addApiPeriod(database, { first: at(0), last: at(9000) });
    return { database, source: storeSource(database), loaded: loader.loaded };
  }
  const migrate = { kind: ['Job'], name: ['migrate'] };

  test('a story joins each record to its request, and keeps those that have none', async () => {
    const named = (seq: number) => call(seq, { name: 'migrate' });
    const records = [call(10, { name: undefined, generateName: 'migr' }), named(20), named(21), named(40)];
    const { source, database, loaded } = await hold(records, [
      write(10, { recordIds: [records[0].id], webhooks: changedBy('a.example.com') }),
      write(20, { verb: 'update', recordIds: [records[1].id], webhooks: changedBy('b.example.com') }),
      write(30, { verb: 'patch', resource: 'jobs/status' }),
      write(31, { group: 'batch.volcano.sh', namespace: 'other' }),
      write(32, { resource: 'pods', group: '', webhooks: changedBy('a.example.com') }),
    ]);
    const told = async (filter: object) =>
      (await storyOf(source, { ...migrate, ...filter })).writes.map(({ request, records }) =>
        [request?.auditId, ...records.map(({ seq }) => seq)].join(),
      );
    expect(loaded.newRequests).toBe(5);
    expect(await told({ kind: ['jobs.batch'] })).toEqual(['a10,10', 'a20,20,21', 'a30', ',40']);
    expect(await told({ namespace: ['o*'] })).toEqual(['a31']);
    expect(await told({ webhook: ['a.*'] })).toEqual(['a10,10']);
    expect(await listed(source, { name: ['*grate'], until: START + 15_000 })).toEqual([records[0]]);
    expect((await source.stats({ webhook: ['b.example.com'] })).counts.total).toBe(1);

    for await (const _ of prune(database, START + 35_000));
    expect([await told({}), (await source.catalog()).webhook]).toEqual([[',40'], []]);
  });

  test('a filter by webhook finds its records however many they are', async () => {
    const records = Array.from({ length: 5100 }, (_, index) => call(index + 1));
    const writes = records.map(({ id, seq }) =>
      write(seq, { recordIds: [id], webhooks: changedBy(seq > 50 ? 'many' : 'few') }),
    );
    const { source } = await hold(records, writes);
    const total = async (name: string) => (await source.stats({ webhook: [name] })).counts.total;
    expect([await total('many'), await total('few')]).toEqual([5050, 50]);
  });

  test('a story says what it lacks', async () => {
    const caveats = async (requests: ApiRequest[]) =>
      (await storyOf((await hold([call(1, { name: 'migrate' })], requests)).source, migrate)).caveats.join('\n');
    expect(await caveats([])).toContain('has not been imported');
    expect(await caveats([write(5, { verb: 'delete', code: 200 })])).toContain('shows no creation');
    expect(await caveats([write(5, { recordIds: ['lost'] })])).toContain('that the source lacks');
    expect(await caveats(Array.from({ length: 1200 }, (_, second) => write(second)))).toContain(
      'Only the last 500 writes',
    );
  });
}
