import { execFileSync, spawn } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, symlinkSync, truncateSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { writeTlsDir } from '../../src/pki/tls-dir.ts';
import { request } from '../harness/http.ts';
import { scratch, USHER } from '../harness/paths.ts';
import { freePort, start, until } from '../harness/processes.ts';
import { available, onPath } from '../harness/programs.ts';
import { loopbackPair } from '../harness/serving-pair.ts';
import { startStandalone, usher } from '../harness/usher.ts';
import { dropped, flood, loggedDrops, mutateJobs, SMALL_HEAP, type Standalone } from './load.ts';
import { logFile, parseLines } from './trail-files.ts';

async function serve(args: string[] = [], env = {}) {
  const server = await startStandalone({ args, env });
  onTestFinished(async () => void (await server.stop('SIGKILL')));
  return server;
}

const idsIn = (file: string) =>
  parseLines(readFileSync(file, 'utf8')).flatMap(({ id, outcome }) => (outcome ? id : []));

describe('the audit file', () => {
  test('has every answered mutation after kill -9 under load', async () => {
    const file = join(scratch(), 'audit.log');
    const server = await serve(['--audit-file', file]);
    const onAnswer = (answered: number) => void (answered === 600 && server.child.kill('SIGKILL'));
    const answered = await mutateJobs(server, 5000, { onAnswer });

    const listed = await usher(['audit', 'list', '--file', file, '--output', 'json']);
    const kept = new Set(parseLines(listed.stdout).map(({ id }) => id));
    expect(answered.length).toBeGreaterThanOrEqual(600);
    expect(answered.filter((id) => !kept.has(id))).toEqual([]);
    expect((await usher(['audit', 'stats', '--file', file])).stdout).toMatch(
      /Replicas without a stop:\n {2}\S+: last heard/,
    );
    expect(statSync(file).mode & 0o777).toBe(0o600);
  });

  test('follows a rename, a deletion and a truncation, and recovers from a missing folder', async () => {
    const file = logFile('');
    const server = await serve(['--audit-file', file]);
    const expectNextIn = async () => {
      const ids = await mutateJobs(server, 1);
      await expect.poll(() => idsIn(file)).toEqual(ids);
    };
    await expectNextIn();
    for (const rotate of [() => renameSync(file, `${file}.1`), () => rmSync(file), () => truncateSync(file)]) {
      rotate();
      await expectNextIn();
    }
    expect(idsIn(`${file}.1`)).toHaveLength(1);

    rmSync(dirname(file), { recursive: true });
    await mutateJobs(server, 1);
    await expect.poll(() => dropped(server, 'file')).toBe(1);
    mkdirSync(dirname(file));
    await expectNextIn();
  });

  test('appends after a line that an earlier run left torn', async () => {
    const file = logFile('{"v":1,"id":"cut');
    await (await serve(['--audit-file', file])).stop();
    const [torn, ...rest] = readFileSync(file, 'utf8').split('\n');
    expect(torn).toBe('{"v":1,"id":"cut');
    expect(parseLines(rest.join('\n')).map(({ event }) => event)).toEqual(['start', 'stop']);
  });

  test.skipIf(!existsSync('/dev/full'))('on a full disk, counts every record as dropped and logs little', async () => {
    const file = join(scratch(), 'audit.log');
    symlinkSync('/dev/full', file);
    const server = await serve(['--audit-file', file]);
    expect(await mutateJobs(server, 200)).toHaveLength(200);
    await expect.poll(() => dropped(server, 'file')).toBe(201);
    await server.stop();
    const logged = loggedDrops(server, 'file');
    expect(logged.length).toBeLessThan(10);
    expect(logged.reduce((sum, { count }) => sum + count, 0)).toBe(202);
    expect(logged[0].cause).toContain('ENOSPC');
  });

  const prlimit = available(onPath('prlimit'), 'prlimit', 'install util-linux');
  test.skipIf(!prlimit)('when space runs out in mid-record and returns, delivers or counts each record', async () => {
    const file = logFile('');
    const server = await serve(['--audit-file', file]);
    const limit = (bytes: string) => execFileSync('prlimit', [`--pid=${server.child.pid}`, `--fsize=${bytes}:`]);
    limit('20000');
    await mutateJobs(server, 100);
    await expect.poll(() => dropped(server, 'file')).toBeGreaterThan(0);
    limit('unlimited');
    const later = await mutateJobs(server, 20);
    await expect.poll(() => readFileSync(file, 'utf8')).toContain(later.at(-1));
    const lost = await dropped(server, 'file');
    await server.stop();

    const { stdout, stderr } = await usher(['audit', 'list', '--file', file, '--output', 'json']);
    const ids = parseLines(stdout).map(({ id }) => id);
    expect(ids).toEqual(expect.arrayContaining(later));
    expect(ids.length + lost).toBe(120);
    expect(stderr).toContain(`the source lacks ${lost} records`);
  });

  test('that cannot be opened stops the start, with the cause', async () => {
    await expect(serve(['--audit-file', join(scratch(), 'absent/audit.log')])).rejects.toThrow(
      /cannot open the --audit-file: ENOENT/,
    );
  });
});

test('a stdout that is redirected to a file gets the records', async () => {
  const file = logFile('');
  const serving = [process.execPath, USHER, 'serve', '--listen', '127.0.0.1:0', '--health-listen', '127.0.0.1:0'];
  const server = start('sh', ['-c', 'exec "$@" > "$0"', file, ...serving], { cwd: scratch() });
  await until('usher serve', () => server.output.stderr.includes('"ready"'), server);
  await server.stop();
  expect(parseLines(readFileSync(file, 'utf8')).map(({ event }) => event)).toEqual(['start', 'stop']);
});

const hasScript = available(process.platform === 'linux' && onPath('script'), 'script', 'install util-linux');
test.skipIf(!hasScript)('a terminal that stops reading leaves admission answering', async () => {
  const [dir, port, pair] = [scratch(), await freePort(), await loopbackPair()];
  await writeTlsDir(join(dir, 'certs'), pair);
  const command = `echo $$ > pid; exec '${process.execPath}' '${USHER}' serve --listen 127.0.0.1:${port} --health-listen 127.0.0.1:0`;
  const terminal = spawn('script', ['-qc', command, '/dev/null'], { cwd: dir, stdio: ['pipe', 'ignore', 'ignore'] });
  onTestFinished(() => {
    process.kill(Number(readFileSync(join(dir, 'pid'), 'utf8')), 'SIGKILL');
    terminal.kill('SIGKILL');
  });
  const post = (path: string, body: unknown, more = {}) =>
    request(`https://127.0.0.1:${port}${path}`, { ca: pair.ca, body, signal: AbortSignal.timeout(20_000), ...more });
  await until('usher serve', () => post('/mutate', {}));

  terminal.kill('SIGSTOP');
  expect(await mutateJobs({ post } as Standalone, 40, { padding: 20_000 })).toHaveLength(40);
});

describe('a blocked stdout', () => {
  test('leaves admission answering in bounded memory, and each record is delivered or counted', async () => {
    const server = await serve([], SMALL_HEAP);
    server.child.stdout.pause();
    expect(await flood(server)).toHaveLength(400);
    const lost = await dropped(server, 'stdout');
    expect(lost).toBeGreaterThan(370);
    server.child.stdout.resume();
    await expect.poll(() => server.records().length).toBe(400 - lost);

    const [after] = await mutateJobs(server, 1);
    await expect.poll(() => server.records().at(-1)).toMatchObject({ id: after, seq: 402 });
  });

  test('does not hang shutdown, which counts what it gives up', async () => {
    const server = await serve();
    server.child.stdout.pause();
    await mutateJobs(server, 10, { padding: 200_000 });
    server.child.kill('SIGTERM');
    await expect.poll(() => server.child.exitCode).toBe(0);
    await expect.poll(() => loggedDrops(server, 'stdout')[0]?.cause).toBe('it had not taken them by shutdown');
  });
});
