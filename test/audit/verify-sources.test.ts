// `verify` on each source, and on what a real `usher serve --audit-key` writes.

import { generateKeyPairSync } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { sql } from 'kysely';
import { describe, expect, onTestFinished, test } from 'vitest';
import { generateSigningPem } from '../../src/audit/seal/keys.ts';
import { storedTrail } from '../../src/audit/seal/stored.ts';
import { type VerifyOptions, verifyTrail } from '../../src/audit/seal/verify.ts';
import { prune } from '../../src/audit/store/prune.ts';
import { storeSource } from '../../src/audit/store/store-source.ts';
import { addRecords } from '../../src/audit/store/write.ts';
import { job, review } from '../harness/objects.ts';
import { scratch } from '../harness/paths.ts';
import { until } from '../harness/processes.ts';
import { startStandalone, usher } from '../harness/usher.ts';
import { START } from './sample-trail.ts';
import { rollout, type SealedInstallation, sealedInstallation, signingKeyFile } from './sealed-trail.ts';
import { startService } from './service.ts';
import { open, useDatabases } from './sources.ts';
import { logFile } from './trail-files.ts';

const DAY = 86_400_000;

/** A run that is killed, and two that go on for ten days, with a new key half way. Replicas allow 5 days' retention. */
async function tenDays(retentionDays?: number) {
  const trail = sealedInstallation({ retentionDays });
  const killed = await trail.startRun('a/1');
  await killed.calls(2).then(killed.seal);
  await killed.calls(2).then(killed.kill);
  const runs = [await trail.startRun('a/2'), await trail.startRun('b/3')];
  for (let day = 0; day < 10; day++) {
    for (const run of runs) await run.calls(3).then(run.seal);
    if (day === 2) await runs[0].note('settings');
    if (day === 7) trail.replaceKey();
    trail.wait(DAY);
  }
  for (const run of runs) await run.stop();
  return trail;
}

describe.each(useDatabases())('%s', (_name, newStore) => {
  async function stored(trail: SealedInstallation) {
    const database = await open(await newStore());
    await addRecords(
      database,
      trail.lines.map((text) => ({ text, record: JSON.parse(text) })),
    );
    return {
      change: (statement: string) => database.write((db) => sql.raw(statement).execute(db)),
      async prune(before: number) {
        for await (const _ of prune(database, before, 7));
      },
      verify: (options?: VerifyOptions) =>
        verifyTrail(storedTrail(storeSource(database)), { keyring: trail.keyring(), now: trail.now(), ...options }),
    };
  }

  test('an untouched trail verifies, with its replaced key', async () => {
    const store = await stored(await rollout());
    expect(await store.verify()).toMatchObject({ answer: 'yes', runs: 3, records: { verified: 36 }, findings: [] });
  });

  const ROW = "where instance = 'usher-b/0002' and seq = 7";
  test.each([
    [`update usher_records set record = replace(record, 'alice', 'bob') ${ROW}`, 'changed'],
    [`update usher_records set record = 'nothing' ${ROW}`, 'changed'],
    [`update usher_records set record = 'null' ${ROW}`, 'changed'],
    [`update usher_records set name = 'other' ${ROW}`, 'misfiled'],
    [`update usher_records set time = 0 ${ROW}`, 'misfiled'],
    [`update usher_records set id = 'other' ${ROW}`, 'misfiled'],
    [`update usher_records set facet = -1 ${ROW}`, 'misfiled'],
    [`delete from usher_records ${ROW}`, 'gap'],
  ])('%s', async (statement, cause) => {
    const store = await stored(await rollout());
    await store.change(statement);
    const { answer, findings } = await store.verify();
    expect([answer, findings]).toEqual([
      'no',
      expect.arrayContaining([expect.objectContaining({ cause, instance: 'usher-b/0002', firstSeq: 7, lastSeq: 7 })]),
    ]);
  });

  test('a name changed only where queries look, and all rows of a replica deleted', async () => {
    const store = await stored(await rollout());
    await store.change("delete from usher_records where instance = 'usher-c/0003'");
    expect((await store.verify()).findings).toMatchObject([{ cause: 'missing-run', instance: 'usher-c/0003' }]);
    await store.change("update usher_facets set facet = replace(facet, 'alice', 'bob')");
    expect((await store.verify()).findings[0].message).toBe(
      'Records 2 to 4 of usher-a/0001 are stored with a wrong user, namespace, kind or outcome, which misleads queries.',
    );
  });

  test('it verifies after retention, which takes the doubt about a killed run with it', async () => {
    const trail = await tenDays(5);
    const store = await stored(trail);
    expect((await store.verify()).findings).toMatchObject([{ cause: 'unfinished', instance: 'a/1', firstSeq: 5 }]);
    for (const days of [8, 5]) {
      await store.prune(trail.now() - days * DAY);
      expect(await store.verify()).toMatchObject({
        answer: 'yes',
        records: { unverified: 0 },
        findings: [{ cause: 'expired' }],
      });
    }
    expect(await store.verify()).toMatchObject({
      records: { verified: 24 },
      covers: { first: expect.stringMatching(/^2026-03-07/) },
    });
  });

  test('retention cannot remove more than the replicas signed, unless the auditor allows it', async () => {
    for (const signed of [5, undefined]) {
      const trail = await tenDays(signed);
      const store = await stored(trail);
      await store.prune(trail.now() - 2 * DAY);
      const { answer, findings } = await store.verify({ since: trail.now() - 4 * DAY });
      expect([answer, findings[0].cause]).toEqual(['no', 'early-removal']);
      expect((await store.verify({ retentionMs: 2 * DAY })).answer).toBe('yes');
    }
  });

  test('a forged mark does not hide a newer record', async () => {
    const trail = await tenDays(5);
    const store = await stored(trail);
    await store.prune(trail.now() - 5 * DAY);
    await store.change("delete from usher_records where instance = 'b/3' and seq = 34");
    await store.change(
      `insert into usher_expired (instance, first_seq, last_seq, first_time, last_time) values ('b/3', 34, 34, ${START}, ${START})`,
    );
    expect(await store.verify()).toMatchObject({
      answer: 'no',
      findings: [{ cause: 'early-removal', instance: 'b/3', firstSeq: 34, lastSeq: 34 }, { cause: 'expired' }],
    });
  });
});

test('the audit service hands over its rows, and they are checked here', async () => {
  const trail = await rollout();
  const service = await startService(join(scratch(), 'audit.db'));
  onTestFinished(async () => void (await service.stop()));
  await service.post(trail.lines.map((line) => JSON.parse(line)));
  const result = await verifyTrail(storedTrail(service.source), { keyring: trail.keyring() });
  expect(result).toMatchObject({ answer: 'yes', records: { verified: 36 } });
});

describe('usher serve --audit-key', () => {
  async function serve(...args: string[]) {
    const server = await startStandalone({ args, settings: { clusterName: 'lab' } });
    onTestFinished(async () => void (await server.stop('SIGKILL')));
    await server.post('/mutate', review(job('one')));
    return server;
  }

  test('verifies while it runs, after a new key and a stop, and up to its last seal after kill -9', async () => {
    const key = signingKeyFile();
    const [log, db] = ['audit.log', 'audit.db'].map((name) => join(dirname(key), name));
    const args = ['--audit-key', key, '--audit-file', log, '--audit-store', db];
    const verify = (...more: string[]) => usher(['audit', 'verify', '--key', `${key}.keyring`, ...more]);

    const first = await serve(...args);
    expect(first.records()).toMatchObject([{ v: 1, group: 'batch', cluster: 'lab', seq: 2 }]);
    expect(await verify('--file', log)).toMatchObject({ code: 0, stdout: expect.stringContaining('is still running') });
    await first.stop();
    writeFileSync(key, generateSigningPem());
    await (await serve(...args)).stop();
    const whole = await verify('--store', db);
    expect([whole.code, whole.stdout]).toEqual([0, expect.stringMatching(/^Yes: .*, with 2 calls/)]);

    // Cut at once, while its last signature is still fresh.
    const cut = logFile(readFileSync(log, 'utf8').split('\n').slice(0, -2).join('\n'));
    expect(await verify('--file', cut)).toMatchObject({ code: 1, stdout: expect.stringContaining('no signed stop') });

    const third = await serve(...args);
    await until('a seal', () => third.output.stdout.includes('"event":"seal"'));
    await third.post('/mutate', review(job('two')));
    await third.stop('SIGKILL');
    const killed = await verify('--file', log, '--output', 'json');
    expect([killed.code, JSON.parse(killed.stdout)]).toMatchObject([
      1,
      { answer: 'unproven', records: { verified: 3, unverified: 1, missing: 0 } },
    ]);
    expect(JSON.parse(killed.stdout).findings[0]).toMatchObject({ state: 'not-sealed', firstSeq: 4, lastSeq: 4 });
  });

  test('a run that cannot listen leaves a whole run behind', async () => {
    const key = signingKeyFile();
    const other = await serve();
    const args = ['--audit-key', key, '--health-listen=127.0.0.1:0', '--listen', new URL(other.url).host];
    const { code, stdout } = await usher(['serve', ...args], { cwd: other.dir });
    const verified = await usher(['audit', 'verify', '--file', '-', '--key', `${key}.keyring`], { input: stdout });
    expect([code, verified.code]).toEqual([2, 0]);
  });

  test('a key of another kind, a file that is no key and a keyring that cannot be written are named', async () => {
    const ec = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'pkcs8', format: 'pem' });
    const cwd = scratch();
    const fails = async (...args: string[]) => {
      const { code, stderr } = await usher(args, { cwd });
      return code === 2 && stderr;
    };
    const serving = ['serve', '--listen=127.0.0.1:0', '--health-listen=127.0.0.1:0', '--audit-key'];
    expect(await fails(...serving, logFile(ec))).toContain('expected an Ed25519 key, not ec');
    expect(await fails(...serving, signingKeyFile(), '--audit-keyring', join(cwd, 'no/keyring'))).toContain(
      'choose another place',
    );
    expect(await fails('audit', 'verify', '--file', logFile(''), '--key', logFile('text'))).toContain(
      'expected a public key in PEM',
    );
  });

  test('a keyring that PowerShell saved is read', async () => {
    const trail = await rollout();
    const text = readFileSync(trail.keyringFile(), 'utf8').replaceAll('\n', '\r\n');
    const key = logFile(Buffer.from(`\ufeff${text}`, 'utf16le'));
    expect((await usher(['audit', 'verify', '--file', logFile(trail.lines.join('\n')), '--key', key])).code).toBe(0);
  });
});
