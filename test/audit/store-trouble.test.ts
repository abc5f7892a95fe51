// A store in trouble says so, and one bad record or chore holds up nothing else.

import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../src/audit/store/database.ts';
import { parseLocation } from '../../src/audit/store/location.ts';
import { storeSource } from '../../src/audit/store/store-source.ts';
import { addRecords } from '../../src/audit/store/write.ts';
import { createWriter, type StoreStatus } from '../../src/audit/store/writer.ts';
import { issueServingPair } from '../../src/pki/issue.ts';
import { ROOT, scratch, USHER } from '../harness/paths.ts';
import { run, start, until } from '../harness/processes.ts';
import { available } from '../harness/programs.ts';
import { loopbackPair } from '../harness/serving-pair.ts';
import { hasPostgres, query, usePostgres } from './postgres.ts';
import { call, jsonLines } from './sample-trail.ts';
import { startService } from './service.ts';
import { entriesOf, listed, open } from './sources.ts';
import { logFile } from './trail-files.ts';

const DAY_MS = 86_400_000;
const fresh = (seq: number, more = {}) => call(seq, { time: new Date().toISOString(), ...more });

function writerOn(store: string, retentionMs?: number) {
  let status: StoreStatus | undefined;
  const writer = createWriter({ location: parseLocation(store), retentionMs }, (update) => {
    if ('status' in update) status = update.status;
  });
  onTestFinished(writer.close);
  return { add: (records: object[]) => writer.add(jsonLines(records)), status: () => status, close: writer.close };
}

describe.skipIf(!hasPostgres)('PostgreSQL', () => {
  const postgres = usePostgres({ tls: true });

  /** A role with just these rights on the store's tables. */
  async function roleWith(rights: string, url: string) {
    const role = `role_${new URL(url).pathname.slice(1)}`;
    await query(url, `create role ${role} login password 'planted'; revoke create on schema public from public`);
    await query(url, `grant ${rights} on all tables in schema public to ${role}`);
    return url.replace(/\/\/[^@]*/, `//${role}:planted`);
  }

  test('a missing database shows in the status, the metrics and the answer, until it is made', async () => {
    const url = await postgres.newDatabase();
    const service = await startService(`${url}_later`);
    onTestFinished(async () => void (await service.stop('SIGKILL')));
    await expect.poll(async () => (await service.status()).trouble).toContain('does not exist');
    expect(await service.metric('usher_audit_store_up')).toBe(0);
    expect(await service.metric('usher_audit_volume_size_bytes')).toBeUndefined();
    expect(await service.post([call(1)])).toMatchObject({
      status: 503,
      text: expect.stringContaining('does not exist'),
    });
    expect((await fetch(`${service.health}/readyz`)).status).toBe(200);

    await query(url, `create database ${new URL(url).pathname.slice(1)}_later`);
    expect((await service.post([call(1)])).body).toMatchObject({ added: 1 });
    expect([await service.metric('usher_audit_store_up'), (await listed(service.source)).length]).toEqual([1, 1]);
    expect(service.output.stderr + JSON.stringify(await service.status())).not.toContain(postgres.password);
  });

  test('a role that may not delete still stores records, and one that may not insert is found out while idle', async () => {
    const [url, other] = [await postgres.newDatabase(), await postgres.newDatabase()];
    for (const each of [url, other]) await addRecords(await open(each), entriesOf([call(1)]));
    const writer = writerOn(await roleWith('select, insert', url), DAY_MS);
    await expect.poll(() => writer.status()?.retentionTrouble).toContain('permission denied');
    expect(await writer.add([fresh(2)])).toMatchObject({ added: 1 });
    expect(writer.status()?.trouble).toBeUndefined();

    const reader = writerOn(await roleWith('select', other));
    await expect.poll(() => reader.status()?.trouble).toContain('permission denied for table usher_records');
  });

  test('the rights that the docs name are enough, and a role that cannot add tables still stores records', async () => {
    const url = await postgres.newDatabase();
    await addRecords(await open(url), entriesOf([call(1)]));
    const role = await roleWith('select, insert, update, delete', url);
    const writer = writerOn(role, DAY_MS);
    await expect.poll(() => query(url, 'select seq from usher_records')).toEqual([]);
    await writer.close();
    expect(writer.status()).toEqual({ openings: 1 });

    await query(url, 'drop table usher_additions; alter table usher_records drop column rewritten');
    const limited = writerOn(role);
    await expect.poll(() => limited.status()?.retentionTrouble).toContain('tables cannot be added: permission denied');
    expect(await limited.add([fresh(2)])).toMatchObject({ added: 1 });
  });

  test('a backup that holds a table of an older store delays its additions, but no record', async () => {
    const url = await postgres.newDatabase();
    await query(url, readFileSync(join(ROOT, 'test/audit/stores-0.1.0/postgres.sql'), 'utf8'));
    const backup = new pg.Client(url);
    await backup.connect();
    onTestFinished(() => backup.end());
    await backup.query('begin; lock table usher_records in access share mode');
    const database = await open(url, 'serve');
    expect(database.additionFailure).toContain('lock timeout');
    expect(await addRecords(database, entriesOf([fresh(9)]))).toMatchObject({ added: 1 });
  });

  test('LATIN1 keeps a Cyrillic name, and a record that it refuses holds up no other', async () => {
    const url = await postgres.newDatabase("encoding 'LATIN1' template template0");
    const database = await open(url);
    await query(url, "alter table usher_records add check (name != 'job-4')");
    const records = [
      call(1),
      call(2, { user: { username: 'Иван', groups: [] }, name: 'отчёт' }),
      call(3),
      call(4),
      call(5),
    ];
    expect(await addRecords(database, entriesOf(records))).toMatchObject({
      added: 4,
      refused: 1,
      refusal: expect.stringContaining(records[3]?.id as string),
    });
    expect(await addRecords(database, entriesOf(records))).toMatchObject({ added: 0, duplicates: 4, conflicts: 0 });
    expect(await listed(storeSource(database), { user: ['Иван'] })).toEqual([records[1]]);
  });

  test('a URL means what it means to psql', async () => {
    const [ours, theirs] = [logFile((await loopbackPair()).ca), logFile((await issueServingPair(['db.example'])).ca)];
    const url = await postgres.newDatabase();
    // Loopback too, but not the address in the certificate.
    const byOtherName = url.replace('127.0.0.1', '127.0.0.2');
    async function connect(address: string, environment = {}) {
      try {
        const { db, close } = await openDatabase(parseLocation(address, environment), 'serve');
        const { rows } = await sql<{ ssl: boolean }>`select ssl from pg_stat_ssl where pid = pg_backend_pid()`
          .execute(db)
          .finally(close);
        return rows[0]?.ssl ? 'TLS' : 'plain';
      } catch (error) {
        return (error as Error).message.replace(/^\S+ /, '');
      }
    }
    const unverified = expect.stringMatching(/unable to verify|self.signed/);
    const cases: [string, unknown, object?][] = [
      [url, 'TLS'],
      [`${url}?sslmode=disable`, 'plain'],
      [`${url}?sslmode=allow`, 'plain'],
      [`${url}?sslmode=require`, 'TLS'],
      [`${url}?sslmode=require&sslrootcert=${theirs}`, unverified],
      [`${url}?sslrootcert=${theirs}`, unverified],
      [`${url}?sslmode=verify-ca`, unverified],
      [`${url}?sslmode=verify-full`, unverified],
      [`${url}?ssl=true`, unverified],
      [`${url}?sslrootcert=system`, unverified],
      [`${url}?sslmode=verify-full&sslrootcert=${ours}`, 'TLS'],
      [`${byOtherName}?sslmode=verify-ca&sslrootcert=${ours}`, 'TLS'],
      [`${byOtherName}?sslmode=verify-full&sslrootcert=${ours}`, expect.stringContaining('does not match')],
      [url, 'TLS', { PGSSLMODE: 'verify-full', PGSSLROOTCERT: ours }],
      [url, unverified, { PGSSLMODE: 'verify-full', PGSSLROOTCERT: theirs }],
      [`${url}?sslmode=disable`, 'plain', { PGSSLMODE: 'verify-full' }],
      [`${url}?sslmode=required`, expect.stringContaining('sslmode must be')],
      [url.replace(postgres.password, 'wrong'), expect.stringContaining('password authentication failed')],
    ];
    for (const [address, expected, environment] of cases)
      expect(await connect(address, environment), address).toEqual(expected);

    await query(url, 'alter system set ssl = off');
    await query(url, 'select pg_reload_conf()');
    await expect.poll(() => connect(url)).toBe('plain');
    expect(await connect(`${url}?sslmode=require`)).toContain('does not support SSL');
  });
});

const MOUNT = [...(process.getuid?.() === 0 ? [] : ['--map-root-user']), '--mount'];
const canMount = available(
  spawnSync('unshare', [...MOUNT, 'mount', '-t', 'tmpfs', 'tmpfs', scratch()]).status === 0,
  'a mount namespace',
  'on Linux, install util-linux, and run as root or allow unprivileged user namespaces',
);

/** A folder on a volume of this size, which exists only in a namespace of its own. */
async function smallVolume(size: string) {
  const dir = scratch();
  const script = `mount -t tmpfs -o size=${size} tmpfs "$0" && echo mounted && exec sleep 600`;
  const holder = start('unshare', [...MOUNT, 'sh', '-c', script, dir]);
  onTestFinished(async () => void (await holder.stop('SIGKILL')));
  await until('the volume', () => holder.output.stdout, holder);
  const user = process.getuid?.() === 0 ? [] : ['--user', '--preserve-credentials'];
  return {
    dir,
    fromOutside: `/proc/${holder.child.pid}/root${dir}`,
    under: ['nsenter', ...user, '--mount', `--target=${holder.child.pid}`],
  };
}

test.skipIf(!canMount)('a full volume is reported and leaks nothing, and retention then makes room', async () => {
  const { dir, fromOutside, under } = await smallVolume('12m');
  async function serve(...args: string[]) {
    const service = await startService(join(dir, 'audit.db'), { under, args });
    onTestFinished(async () => void (await service.stop('SIGKILL')));
    return service;
  }
  let seq = 0;
  const old = () =>
    Array.from({ length: 200 }, () => call(++seq, { user: { username: 'a', groups: ['g'.repeat(1500)] } }));
  const first = await serve();
  let answer = await first.post(old());
  for (let batch = 0; answer.status === 200 && batch < 100; batch++) answer = await first.post(old());
  expect(answer.body.message).toMatch(/is full/);
  expect(await first.metric('usher_audit_volume_available_bytes')).toBeLessThan(0.05 * 12 * 2 ** 20);
  expect(await first.metric('usher_audit_store_up')).toBe(0);

  const importing = [...under.slice(1), process.execPath, USHER, 'audit', 'import', '--store', join(dir, 'audit.db')];
  const more = () => run('nsenter', [...importing, '--file', '-'], { input: jsonLines(old()) });
  await expect.poll(async () => (await more()).stderr).toContain('its volume is full');

  // Something else takes the last bytes, and the service starts with none.
  await first.stop('SIGKILL');
  expect(() => writeFileSync(join(fromOutside, 'other'), Buffer.alloc(12 * 2 ** 20))).toThrow('ENOSPC');
  const second = await serve();
  const descriptors = () => readdirSync(`/proc/${second.child.pid}/fd`).length;
  await second.post(old());
  const before = descriptors();
  for (let attempt = 0; attempt < 10; attempt++) expect((await second.post(old())).status).toBe(503);
  expect(descriptors()).toBeLessThanOrEqual(before + 2);
  await second.stop();

  const third = await serve('--audit-retention', '30d');
  await expect.poll(() => third.output.stderr).toContain('retention removed old records');
  expect((await third.post([fresh(++seq)])).body).toMatchObject({ added: 1 });
  expect(await third.metric('usher_audit_volume_available_bytes')).toBeGreaterThan(0.4 * 12 * 2 ** 20);
});
