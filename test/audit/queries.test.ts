// Every source must give the same answers.

import { Readable } from 'node:stream';
import { describe, expect, test } from 'vitest';
import type { Filter } from '../../src/audit/query/filter.ts';
import { logSource } from '../../src/audit/query/log-source.ts';
import type { AuditSource } from '../../src/audit/query/source.ts';
import type { AdmissionRecord, AuditRecord } from '../../src/audit/record.ts';
import { storeSource } from '../../src/audit/store/store-source.ts';
import { addRecords } from '../../src/audit/store/write.ts';
import { call, event, START, sampleTrail, seeded } from './sample-trail.ts';
import { entriesOf, listed, open, useDatabases } from './sources.ts';
import { storyTests } from './story-cases.ts';

/** Gives a way to open the source afresh, since a log is read once. */
type Holder = (records: AuditRecord[]) => Promise<() => AuditSource>;

const DATABASES = useDatabases();
const SOURCES: [string, Holder][] = [
  ['a log', async (records) => () => logSource(Readable.from([entriesOf(records)]))],
  ...DATABASES.map(([name, newStore]): [string, Holder] => [
    name,
    async (records) => {
      const store = await newStore();
      await addRecords(await open(store), entriesOf(records));
      const source = storeSource(await open(store, 'read'));
      return () => source;
    },
  ]),
];

const finding = (rule: string, outcome: AdmissionRecord['outcome']) => ({
  rule,
  outcome,
  mode: 'audit' as const,
  reason: '',
});
const at = (seconds: number) => new Date(START + seconds * 1000).toISOString();
const HOSTILE = `'); drop table usher_records; --%_\0\ud800${'\u4e00'.repeat(3000)}`;

const TRAIL = [
  event(1, 'start'),
  call(2),
  call(3, { group: 'batch', namespace: 'billing', user: { username: 'auditor', groups: [] } }),
  call(4, { dryRun: true }),
  call(5, { name: undefined, generateName: 'nightly-' }),
  call(6, {
    findings: [
      finding('job-os-label', 'mutated'),
      finding('job-selector-labels', 'would-mutate'),
      finding('owner-reference', 'skipped'),
    ],
  }),
  call(7, {
    kind: 'NodeGroup',
    namespace: undefined,
    outcome: 'denied',
    findings: [finding('nodegroup-status', 'denied'), finding('nodegroup-status', 'denied')],
  }),
  call(8, { name: HOSTILE, user: { username: HOSTILE, groups: [] } }),
  event(9, 'stop'),
];

const FILTERS: [Filter, number[]][] = [
  [{}, [2, 3, 5, 6, 7, 8]],
  [{ dryRuns: true, events: true }, [1, 2, 3, 4, 5, 6, 7, 8, 9]],
  [{ since: START + 3000, until: START + 6000 }, [3, 5]],
  [{ user: ['auditor'] }, [3]],
  [{ user: [HOSTILE] }, [8]],
  [{ name: [HOSTILE] }, [8]],
  [{ name: ['job-%', 'job-_', 'job'] }, []],
  [{ name: ['job-2', 'nightly-'] }, [2, 5]],
  [{ name: ['job-2'], events: true }, [1, 2, 9]],
  [{ namespace: ['billing', ''] }, [3, 7]],
  [{ kind: ['nodegroup'] }, [7]],
  [{ kind: ['NodeGroups'] }, [7]],
  [{ kind: ['jobs.batch'] }, [2, 3, 5, 6, 8]],
  [{ kind: ['jobs.batch.volcano.sh'], namespace: ['billing'] }, []],
  [{ kind: ['node'] }, []],
  [{ name: ['job-*'] }, [2, 3, 6, 7]],
  [{ name: ['*-3', 'nightly-*'] }, [3, 5]],
  [{ name: ['*ob*2'], events: true }, [1, 2, 9]],
  [{ name: ['JOB-*', 'j_b*', 'j%*', '*!', '*\\'] }, []],
  [{ name: ['*--%_*'] }, [8]],
  [{ name: ['*'], namespace: ['b*g'] }, [3]],
  [{ user: ['system:serviceaccount:ci:*'] }, [2, 5, 6, 7]],
  [{ rule: ['owner-reference'] }, [6]],
  [{ outcome: ['would-mutate', 'denied'] }, [6, 7]],
  [{ outcome: ['skipped'] }, []],
  [{ rule: ['owner-reference'], outcome: ['skipped'] }, [6]],
  [{ rule: ['job-selector-labels'], outcome: ['mutated'] }, []],
];

describe.each(SOURCES)('%s', (_name, hold) => {
  test('filters, counts and finds, and gives records back unchanged', async () => {
    const source = await hold([...TRAIL, ...TRAIL]);
    for (const [filter, seqs] of FILTERS) {
      const expected = TRAIL.filter(({ seq }) => seqs.includes(seq));
      const why = JSON.stringify(filter).slice(0, 80);
      expect(await listed(source(), filter), why).toEqual(expected);
      const { counts, gaps } = await source().stats(filter);
      expect([counts.total, gaps], why).toEqual([expected.filter((record) => 'outcome' in record).length, []]);
    }

    const { counts, covers } = await source().stats({});
    expect(covers).toEqual({ first: at(1), last: at(9) });
    expect(counts.outcomes).toEqual([
      { name: 'mutated', count: 5 },
      { name: 'denied', count: 1 },
      { name: 'would-mutate', count: 1 },
    ]);
    expect((await source().stats({ outcome: ['would-mutate'] })).counts).toMatchObject({
      outcomes: [{ name: 'would-mutate', count: 1 }],
      rules: [{ rule: 'job-selector-labels', count: 1 }],
    });
    expect(counts.rules.map(({ rule, count }) => `${rule} ${count}`)).toEqual([
      'job-os-label 5',
      'job-selector-labels 1',
      'nodegroup-status 1',
      'owner-reference 1',
    ]);
    expect(counts.namespaces[0]).toEqual({ name: 'shop', count: 4 });
    expect(counts.users.map(({ count }) => count)).toEqual([4, 1, 1]);
    expect(await source().find(TRAIL[3]?.id.slice(0, 8) ?? '')).toMatchObject([{ record: { seq: 4 } }]);
  });

  test('finds every gap, and keeps the order of records that share a millisecond', async () => {
    const random = seeded(7);
    const seqs = Array.from({ length: 5000 }, (_, index) => index + 1);
    const lost = new Set(
      seqs.filter((seq) => seq < 4 || (seq > 900 && seq < 1300) || (seq < 5000 && random() < 0.003)),
    );
    const kept = seqs.filter((seq) => !lost.has(seq));
    const source = await hold(kept.map((seq) => call(seq, { time: at(Math.floor(seq / 700)) })));

    const { gaps } = await source().stats({});
    expect(gaps.flatMap(({ firstSeq, lastSeq }) => seqs.slice(firstSeq - 1, lastSeq))).toEqual([...lost]);
    expect(gaps[0]).toEqual({ instance: 'kube-usher-a/1', firstSeq: 1, lastSeq: 3, before: at(0) });
    expect((await source().stats({ since: START + 60_000 })).gaps).toEqual([]);
    expect((await listed(source())).map(({ seq }) => seq)).toEqual(kept);
  });

  test('names each change of settings, and each replica without a stop', async () => {
    const off = { rules: { 'job-os-label': 'off' } };
    const source = await hold([
      event(1, 'start'),
      event(1, 'start', { instance: 'kube-usher-b/1', time: at(2) }),
      event(2, 'settings', { time: at(3) }, off),
      event(2, 'stop', { instance: 'kube-usher-b/1', time: at(4) }),
      event(1, 'start', { instance: 'kube-usher-a/2', time: at(5), failClosed: true }, off),
    ]);
    const { settings, unstopped } = await source().stats({ since: START + 2000 });
    expect(settings).toMatchObject([
      { time: at(3), differences: [{ setting: 'rules.job-os-label', before: 'enforce', after: 'off' }] },
      { time: at(5), differences: [{ setting: 'failClosed', before: false, after: true }] },
    ]);
    expect(unstopped).toEqual([
      { instance: 'kube-usher-a/1', lastSeq: 2, lastTime: at(3), state: 'replaced' },
      { instance: 'kube-usher-a/2', lastSeq: 1, lastTime: at(5), state: 'unknown' },
    ]);
  });

  test('counts records that were written before the clock stepped back', async () => {
    const source = await hold([call(1), call(2, { time: at(900) }), call(3)]);
    const { counts, covers } = await source().stats({});
    expect([counts.total, covers]).toEqual([3, { first: at(1), last: at(900) }]);
  });

  test('finds a part of a name however many records have it', async () => {
    const source = await hold(Array.from({ length: 5200 }, (_, index) => call(index + 1)));
    const total = async (name: string) => (await source().stats({ name: [name] })).counts.total;
    expect([await total('*ob*'), await total('*b-51*')]).toEqual([5200, 111]);
  });

  test('counts a week as a plain pass over it does', async () => {
    const records = [...sampleTrail(1500)];
    const { counts } = await (await hold(records))().stats({ namespace: ['billing'] });
    const billing = records.filter((record) => 'outcome' in record && record.namespace === 'billing' && !record.dryRun);
    expect(counts.namespaces).toEqual([{ name: 'billing', count: billing.length }]);
  });
});

describe.each(DATABASES)('writes in %s', (_name, newStore) => storyTests(newStore));
