import { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { readLog } from '../../src/audit/read/log.ts';
import { newReading } from '../../src/audit/read/reading.ts';
import { createChain, hashOf } from '../../src/audit/seal/chain.ts';
import { generateSigningPem, parseSigningKey } from '../../src/audit/seal/keys.ts';
import type { Verification } from '../../src/audit/seal/verification.ts';
import { type VerifyOptions, verifyTrail } from '../../src/audit/seal/verify.ts';
import type { Sink } from '../../src/audit/sinks/sink.ts';
import { createTrail } from '../../src/audit/trail.ts';
import { call, event, START } from './sample-trail.ts';
import { rollout, type SealedInstallation, sealedInstallation } from './sealed-trail.ts';

const [MINUTE, DAY] = [60_000, 86_400_000];

async function* batchesOf(lines: string[]) {
  for await (const { entries } of readLog(Readable.from([Buffer.from(lines.join('\n'))]), newReading('test')))
    yield entries;
}

const textsIn = async (lines: string[]) =>
  (await Readable.from(batchesOf(lines)).toArray()).flat().map(({ text }) => text);

function verifyLines(installation: SealedInstallation, lines = installation.lines, options: VerifyOptions = {}) {
  return verifyTrail({ batches: batchesOf(lines) }, { keyring: installation.keyring(), now: START + DAY, ...options });
}

const problems = ({ findings }: Verification) => findings.filter(({ state }) => state !== 'note');
const causes = ({ findings }: Verification) => findings.map(({ cause }) => cause);

test('a run signs 5 s after a call, then every minute, and no more once it has stopped', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const trail = sealedInstallation();
  const run = await trail.startRun('host/1');
  async function sealsAfter(ms: number) {
    vi.advanceTimersByTime(ms);
    await nextTurn().then(nextTurn);
    return trail.lines.filter((line) => line.includes('"event":"seal"')).length;
  }
  await run.calls(1);
  expect(await sealsAfter(4000)).toBe(0);
  await run.calls(1);
  expect([await sealsAfter(1000), await sealsAfter(MINUTE - 1), await sealsAfter(1)]).toEqual([1, 1, 2]);
  await run.stop();
  expect(await sealsAfter(DAY)).toBe(2);
});

test('a lone record reaches its sinks in the same turn, and a burst in one batch', async () => {
  const counts: number[] = [];
  const sink: Sink = {
    name: 'memory',
    blocking: true,
    write: ({ count }, done) => done(void counts.push(count)),
    close: async () => undefined,
  };
  const trail = createTrail({ instance: 'host/1', sinks: [sink], onDrop() {} });
  const clock = vi.spyOn(performance, 'now').mockReturnValue(0);
  const written = [1, 2, 3, 4].map((seq) => trail.write(call(seq)));
  clock.mockRestore();
  expect(counts).toEqual([1]);
  await Promise.all(written);
  expect(counts).toEqual([1, 3]);
});

describe('a trail that someone has tampered with', () => {
  let trail: SealedInstallation;
  beforeAll(async () => {
    trail = await rollout();
  });
  const anyLine = fc.nat().map((number) => number % trail.lines.length);
  const ofRun = (instance: string) => trail.lines.filter((line) => JSON.parse(line).instance === instance);
  const holds = <T>(arbitrary: fc.Arbitrary<T>, check: (value: T) => Promise<void>, numRuns = 100) =>
    fc.assert(fc.asyncProperty(arbitrary, check), { seed: 14, numRuns });

  /** The answer is not yes, and a finding names the record's run, and the record or its neighbour. */
  async function expectCaught(lines: string[], { instance, seq }: { instance: string; seq: number }) {
    const result = await verifyLines(trail, lines);
    const near = problems(result).filter(
      ({ instance: named, firstSeq = 1, lastSeq = Infinity }) =>
        named === instance && firstSeq <= seq + 1 && seq - 1 <= lastSeq,
    );
    expect([result.answer === 'yes', near[0]?.message]).toEqual([false, expect.stringContaining(instance)]);
    return result;
  }

  test('verifies while it is untouched', async () => {
    expect(await verifyLines(trail)).toMatchObject({
      answer: 'yes',
      sentence:
        'Yes: the trail is complete and unaltered from 2026-03-02T00:00:00Z to 2026-03-02T00:00:54Z, with 36 calls.',
      runs: 3,
      records: { verified: 36, unverified: 0, missing: 0 },
      findings: [],
    });
  });

  test('any one character changed, added or removed', () =>
    holds(
      fc.tuple(anyLine, fc.nat(), fc.constantFrom(...'a1Z" ,', ''), fc.constantFrom(0, 1)),
      async ([index, offset, character, removed]) => {
        const line = trail.lines[index];
        const at = 1 + (offset % (line.length - 1));
        const edited = line.slice(0, at) + character + line.slice(at + removed);
        // The reader undoes an edit that changes no value, such as a space between two fields.
        fc.pre((await textsIn([edited]))[0] !== line);
        await expectCaught(trail.lines.with(index, edited), JSON.parse(line));
      },
      400,
    ));

  test("another user's name is called altered, at that very record", async () => {
    for (const [index, line] of trail.lines.entries()) {
      if (!line.includes('"alice"')) continue;
      const { instance, seq, id } = JSON.parse(line);
      const result = await verifyLines(trail, trail.lines.with(index, line.replace('"alice"', '"bob"')));
      expect(result).toMatchObject({
        sentence: 'No: records are altered in 1 place.',
        findings: [{ state: 'altered', instance, firstSeq: seq, lastSeq: seq, recordId: id }],
      });
    }
    expect.assertions(36);
  });

  test('any one record deleted', async () => {
    for (const [index, line] of trail.lines.entries())
      await expectCaught(trail.lines.toSpliced(index, 1), JSON.parse(line));
  });

  test('any record moved among those of its run', () =>
    holds(fc.tuple(anyLine, fc.nat()), async ([index, pick]) => {
      const record = JSON.parse(trail.lines[index]);
      const others = ofRun(record.instance).filter((line) => line !== trail.lines[index]);
      const target = trail.lines.indexOf(others[pick % others.length]);
      const result = await expectCaught(
        trail.lines.toSpliced(index, 1).toSpliced(target, 0, trail.lines[index]),
        record,
      );
      expect(new Set(causes(result))).toEqual(new Set(['reordered']));
    }));

  test('the log cut anywhere, at either end', async () => {
    for (let count = 1; count < trail.lines.length; count++) {
      await expectCaught(trail.lines.slice(0, count), JSON.parse(trail.lines[count]));
      await expectCaught(trail.lines.slice(count), JSON.parse(trail.lines[count - 1]));
    }
  });

  test.each(['usher-a/0001', 'usher-b/0002', 'usher-c/0003'])('the run %s removed', async (instance) => {
    const rest = trail.lines.filter((line) => !ofRun(instance).includes(line));
    // The keys alone: the other runs' records must be enough.
    const result = await verifyLines(trail, rest, { keyring: { ...trail.keyring(), runs: [] } });
    expect([result.answer, problems(result)]).toMatchObject(['no', [{ cause: 'missing-run', instance }]]);
  });

  test('the newest run removed, which only the keyring names', async () => {
    const alone = sealedInstallation();
    await (await alone.startRun('host/1')).stop();
    await (await alone.startRun('host/2')).stop();
    const result = await verifyLines(alone, alone.lines.slice(0, 2));
    expect(problems(result)).toMatchObject([{ cause: 'missing-run', instance: 'host/2' }]);
  });

  test('a record changed, and the hashes after it recomputed', () =>
    holds(anyLine, async (index) => {
      const record = JSON.parse(trail.lines[index]);
      let prev = record.prev;
      const lines = trail.lines.map((line, at) => {
        const each = JSON.parse(line);
        if (at < index || each.instance !== record.instance) return line;
        const forged = JSON.stringify({ ...each, ...(at === index && { settings: 'forged' }), prev });
        prev = hashOf(forged);
        return forged;
      });
      expect((await expectCaught(lines, record)).answer).toBe('no');
    }));

  test("a run signed anew with someone else's key", async () => {
    const key = parseSigningKey(generateSigningPem());
    const lineOf = createChain({ key: () => key, runs: () => [], join: async () => undefined });
    const lines = trail.lines.map((line) => {
      const { prev, signature, ...record } = JSON.parse(line);
      return record.instance === 'usher-b/0002' ? lineOf(record) : line;
    });
    const result = await expectCaught(lines, { instance: 'usher-b/0002', seq: 5 });
    expect([causes(result), result.records.unverified]).toEqual([['unknown-key', 'unfinished'], 18]);
  });

  test('a run stripped of its seals is not taken for a whole one', async () => {
    const lines = trail.lines.flatMap((line) => {
      const { prev, signature, key, runs, ...record } = JSON.parse(line);
      return record.instance === 'usher-b/0002' ? JSON.stringify(record) : line;
    });
    await expectCaught(lines, { instance: 'usher-b/0002', seq: 5 });
  });

  test('a second, different copy of a record', () =>
    holds(fc.tuple(anyLine, anyLine), async ([index, target]) => {
      const forged = trail.lines[index].replace('"settings":"', '"settings":"x');
      await expectCaught(trail.lines.toSpliced(target, 0, forged), JSON.parse(forged));
    }));

  test('a period is answered for by itself, whatever time a forged record claims', async () => {
    const index = trail.lines.findIndex((line) => line.includes('"alice"'));
    const since = START + 40_000;
    const edit = (from: string, to: string) =>
      verifyLines(trail, trail.lines.with(index, trail.lines[index].replace(from, to)), { since });
    expect((await edit('"alice"', '"bob"')).answer).toBe('yes');
    expect((await edit('T00:00:02', 'T00:00:50')).answer).toBe('no');
  });
});

describe('a trail that no one has tampered with', () => {
  test('verifies when logs overlap', async () => {
    const trail = await rollout();
    const { lines } = trail;
    const forms = [
      [...lines, ...lines],
      lines.flatMap((line) => [line, line]),
      [...lines.slice(0, 30), ...lines.slice(17)],
    ];
    for (const form of forms) {
      expect(await verifyLines(trail, form)).toMatchObject({ answer: 'yes', records: { verified: 36, unverified: 0 } });
    }
  });

  test('verifies with more signatures in a row than are checked', async () => {
    const trail = sealedInstallation();
    const run = await trail.startRun('host/1');
    for (let round = 0; round < 200; round++) await run.calls(1).then(run.seal);
    await run.stop();
    expect(await verifyLines(trail)).toMatchObject({ answer: 'yes', records: { verified: 200 } });
  });

  async function unfinished() {
    const trail = sealedInstallation();
    const run = await trail.startRun('host/1');
    await run.calls(3).then(run.seal);
    await run.calls(2).then(run.kill);
    return trail;
  }

  test("a running replica's last seconds do not make the answer no", async () => {
    const trail = await unfinished();
    expect(await verifyLines(trail, trail.lines, { now: trail.now() })).toMatchObject({
      answer: 'yes',
      sentence: expect.stringContaining('with 3 calls (and 2 more, not sealed yet).'),
      covers: { last: '2026-03-02T00:00:04.000Z' },
      records: { verified: 3, unverified: 2 },
      findings: [{ state: 'note', cause: 'running', firstSeq: 6, lastSeq: 7 }],
    });
  });

  test('a call appended to them cannot claim an earlier time', async () => {
    const trail = await unfinished();
    const forged = call(8, { instance: 'host/1', time: '2026-03-01T00:00:00.000Z', prev: hashOf(trail.lines[6]) });
    const result = await verifyLines(trail, [...trail.lines, JSON.stringify(forged)], { now: trail.now() });
    expect([result.answer, causes(result)]).toEqual(['unproven', ['unfinished']]);
  });

  test('a replica counts as running only while its signatures keep coming, and the source does not know better', async () => {
    const trail = await unfinished();
    for (const options of [
      { now: trail.now() + 2 * MINUTE, alive: () => true },
      { now: trail.now(), alive: () => false },
    ]) {
      expect(causes(await verifyLines(trail, trail.lines, options))).toEqual(['unfinished']);
    }
  });

  test.each([
    ['its own pod', 'host/2', 10_000],
    ['another pod, once its lease has lapsed', 'other/2', 20 * MINUTE],
  ])(
    "a killed run's last seconds are not sealed, and the trail verifies again from a start in %s",
    async (_, next, pause) => {
      const trail = await unfinished();
      trail.wait(pause);
      const restart = trail.now();
      const run = await trail.startRun(next);
      await run.calls(4).then(run.stop);
      expect(await verifyLines(trail)).toMatchObject({
        answer: 'unproven',
        sentence: 'Not proven: a run ended without signing its last seconds (7 calls verified, 2 not).',
        findings: [
          { state: 'not-sealed', instance: 'host/1', firstSeq: 6, lastSeq: 7, to: new Date(restart).toISOString() },
        ],
      });
      expect((await verifyLines(trail, trail.lines, { since: restart + 1 })).answer).toBe('yes');
    },
  );

  test('a run cut short does not escape by a later period, while others list it as running', async () => {
    const trail = await rollout();
    const lines = trail.lines.filter((line) => !line.includes('"instance":"usher-b') || JSON.parse(line).seq < 6);
    const options = { since: START + 45_000, keyring: { ...trail.keyring(), runs: [] } };
    expect(causes(await verifyLines(trail, lines, options))).toEqual(['unfinished']);
  });

  test("another cluster's runs in the same store do not make a running replica look ended", async () => {
    const [east, west] = [await unfinished(), sealedInstallation({ start: START + 30_000, clusterName: 'west' })];
    await west.startRun('west/1').then((run) => run.calls(3).then(run.stop));
    const keyring = { keys: [...east.keyring().keys, ...west.keyring().keys], runs: [] };
    const result = await verifyLines(east, [...east.lines, ...west.lines], { keyring, now: west.now() });
    expect(result).toMatchObject({ answer: 'yes', records: { verified: 6 } });
  });

  test('records of 0.1.0 are not sealed, and the period after them verifies', async () => {
    const trail = await rollout({ start: START + DAY / 2 });
    const old = [event(1, 'start'), call(2), call(3), event(4, 'stop')].map((record) => JSON.stringify(record));
    expect(await verifyLines(trail, [...old, ...trail.lines])).toMatchObject({
      answer: 'unproven',
      records: { verified: 36, unverified: 2 },
      findings: [{ state: 'not-sealed', cause: 'unsigned', firstSeq: 1, lastSeq: 4 }, { cause: 'no-replica' }],
    });
    expect((await verifyLines(trail, [...old, ...trail.lines], { since: START + DAY / 2 })).answer).toBe('yes');
  });

  test('JSON that a pipeline rewrote is not sealed, and not called altered', async () => {
    const trail = await rollout();
    const sorted = trail.lines.map((line) =>
      JSON.stringify(Object.fromEntries(Object.entries(JSON.parse(line)).sort())),
    );
    const escaped = trail.lines.map((line) => line.replace('"alice"', '"\\u0061lice"'));
    for (const lines of [sorted, escaped]) {
      const result = await verifyLines(trail, lines);
      expect([result.answer, new Set(problems(result).map(({ cause }) => cause))]).toEqual([
        'unproven',
        new Set(['rewritten']),
      ]);
    }
  });

  test('JSON that a pipeline only indented verifies, and the details say so', async () => {
    const trail = await rollout();
    const result = await verifyLines(
      trail,
      trail.lines.map((line) => JSON.stringify(JSON.parse(line), null, 2)),
    );
    expect([result.answer, new Set(causes(result))]).toEqual(['yes', new Set(['restored'])]);
  });

  test('with no key or no records, the answer is never yes', async () => {
    const trail = await rollout();
    expect(await verifyLines(trail, trail.lines, { keyring: undefined })).toMatchObject({
      sentence: 'Not proven: no public key was given to check the signatures with (0 calls verified, 36 not).',
    });
    const empty = 'Not proven: there are no records for this period.';
    expect((await verifyLines(trail, [], { keyring: undefined })).sentence).toBe(empty);
    expect((await verifyLines(trail, trail.lines, { since: START + MINUTE })).sentence).toBe(empty);
  });

  test('periods in which the webhook was not called are named once, in the sentence too', async () => {
    const trail = sealedInstallation();
    const runs = [await trail.startRun('a/1'), await trail.startRun('b/2')];
    for (const name of ['unregistered', 'registered'] as const)
      for (const run of runs) await run.note(name, { reason: 'gone' });
    for (const run of runs) await run.stop();
    expect(await verifyLines(trail)).toMatchObject({
      sentence: expect.stringMatching(/^Yes: .*though for part of that time the webhook was not called\.$/),
      findings: [{ cause: 'unregistered', from: '2026-03-02T00:00:02.000Z', to: '2026-03-02T00:00:05.000Z' }],
    });
  });
});
