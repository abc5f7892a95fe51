import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { scratch } from '../harness/paths.ts';
import { startStandalone, usher } from '../harness/usher.ts';
import { dropped, flood, loggedDrops, mutateJobs, SMALL_HEAP } from './load.ts';
import { hasPostgres, query, usePostgres } from './postgres.ts';
import { call, jsonLines } from './sample-trail.ts';
import { logFile, parseLines } from './trail-files.ts';

async function serve(store: string, env = {}) {
  const server = await startStandalone({ env: { USHER_AUDIT_STORE: store, ...env } });
  onTestFinished(async () => void (await server.stop('SIGKILL')));
  return server;
}

async function expectTwoReplicasToShare(store: string) {
  const replicas = await Promise.all([serve(store), serve(store)]);
  const answered = (await Promise.all(replicas.map((replica) => mutateJobs(replica, 200)))).flat();
  await Promise.all(replicas.map((replica) => replica.stop()));

  const { stdout } = await usher(['audit', 'list', '--store', store, '--output', 'json']);
  expect(
    parseLines(stdout)
      .map(({ id }) => id)
      .sort(),
  ).toEqual(answered.sort());
  const stats = await usher(['audit', 'stats', '--output', 'json'], { env: { USHER_AUDIT_STORE: store } });
  expect(JSON.parse(stats.stdout)).toMatchObject({ counts: { total: 400 }, gaps: [], unstopped: [] });
}

test('two replicas set up and write to one SQLite file', () => expectTwoReplicasToShare(join(scratch(), 'audit.db')));

test('a server removes from its store what is older than its retention', async () => {
  const store = join(scratch(), 'audit.db');
  const aged = [31, 29].map((days, index) =>
    call(index + 1, { name: `${days}-days`, time: new Date(Date.now() - days * 86_400_000).toISOString() }),
  );
  await usher(['audit', 'import', '--store', store, '--file', logFile(jsonLines(aged))]);
  await (await serve(store, { USHER_AUDIT_RETENTION: '30d' })).stop();
  const { stdout } = await usher(['audit', 'list', '--store', store, '--output', 'json']);
  expect(parseLines(stdout).map(({ name }) => name)).toEqual(['29-days']);
});

test.skipIf(process.platform !== 'linux')('a server loads SQLite only when it has a store', async () => {
  const [plain, storing] = await Promise.all([serve(''), serve(join(scratch(), 'audit.db'))]);
  const mapped = (pid?: number) => readFileSync(`/proc/${pid}/maps`, 'utf8').includes('/@libsql/');
  await expect.poll(() => mapped(storing.child.pid)).toBe(true);
  expect(mapped(plain.child.pid)).toBe(false);
});

describe.skipIf(!hasPostgres)('PostgreSQL', () => {
  const postgres = usePostgres();
  const storedCalls = async (url: string) => (await query(url, 'select id from usher_records where facet > 0')).length;

  test('is set up and written by two replicas at once', async () =>
    expectTwoReplicasToShare(await postgres.newDatabase()));

  test('may stop and restart: admission goes on in bounded memory, and each record is delivered or counted', async () => {
    const url = await postgres.newDatabase();
    const server = await serve(url, SMALL_HEAP);
    // Only the store is under test, and this keeps 200 MB out of the test's own memory.
    server.child.stdout.removeAllListeners('data');
    await mutateJobs(server, 20);
    await expect.poll(() => storedCalls(url)).toBe(20);

    await postgres.stop();
    const held = await mutateJobs(server, 20);
    expect(await flood(server)).toHaveLength(400);
    const lost = await dropped(server, 'store');
    expect(lost).toBeGreaterThan(370);
    await postgres.start();

    await expect.poll(() => storedCalls(url)).toBe(440 - lost);
    await expect.poll(() => server.output.stderr).toContain('the audit store works again');
    const ids = (await query(url, 'select id from usher_records')).map(({ id }) => id);
    expect(ids).toEqual(expect.arrayContaining(held));
    expect(server.output.stderr).toContain('the audit store cannot be written');
    expect(server.output.stderr).not.toContain(postgres.password);
  });

  test('that refuses us stops neither start nor shutdown, and its password stays out of every message', async () => {
    const url = (await postgres.newDatabase()).replace(postgres.password, 'planted-password');
    const server = await serve(url);
    expect(await mutateJobs(server, 3)).toHaveLength(3);
    const [stopped, listed] = await Promise.all([server.stop(), usher(['audit', 'list', '--store', url])]);

    expect(stopped.code).toBe(0);
    expect(loggedDrops(server, 'store')).toMatchObject([{ count: 5 }]);
    expect(listed.stderr).toMatch(/^usher: postgres:\/\/127\.0\.0\.1:\d+\/trail_\w+: password authentication failed/);
    expect(stopped.stderr + listed.stderr).not.toContain('planted-password');
  });
});
