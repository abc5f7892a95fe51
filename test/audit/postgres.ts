// A real PostgreSQL on loopback: conda-forge's, else Debian's.

import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, chownSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { afterAll, beforeAll } from 'vitest';
import { scratch } from '../harness/paths.ts';
import { freePort, until } from '../harness/processes.ts';
import { available, condaBin } from '../harness/programs.ts';
import { loopbackPair } from '../harness/serving-pair.ts';

const DEBIAN = '/usr/lib/postgresql';
const NOBODY = 65534;
/** PostgreSQL refuses to run as root. */
const account = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY, cwd: '/' } : undefined;

function runs(bin: string | undefined) {
  return bin !== undefined && spawnSync(join(bin, 'postgres'), ['--version'], account).status === 0;
}

function findBin() {
  // Root's cache is closed to other users.
  const conda = condaBin('postgresql-18', ['postgresql=18'], !account);
  const debian = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : [];
  return [conda, ...debian].find(runs);
}

const bin = findBin() ?? '';
export const hasPostgres = available(
  bin,
  'PostgreSQL',
  "install Debian's postgresql or, unless you are root, micromamba",
);

export async function query(url: string, text: string) {
  const client = new pg.Client(url).on('error', () => undefined);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

/** A server for this file's tests. With `tls` it offers the loopback certificate, on 127.0.0.2 too. */
export function usePostgres({ tls = false } = {}) {
  const password = randomBytes(12).toString('hex');
  let [dir, port] = ['', 0];
  let server: ReturnType<typeof spawn> | undefined;
  const urlOf = (database: string) => `postgres://usher:${password}@127.0.0.1:${port}/${database}`;

  async function start() {
    const settings = [
      `listen_addresses=127.0.0.1${tls ? ',127.0.0.2' : ''}`,
      `port=${port}`,
      'unix_socket_directories=',
      'fsync=off',
    ];
    const args = ['-D', join(dir, 'data'), ...settings.flatMap((setting) => ['-c', setting])];
    server = spawn(join(bin, 'postgres'), args, { ...account, stdio: 'ignore' });
    await until('PostgreSQL', () => query(urlOf('postgres'), 'select 1'));
  }

  async function offerTls() {
    const { cert, key } = await loopbackPair();
    for (const [name, text] of Object.entries({ 'server.crt': cert, 'server.key': key })) {
      writeFileSync(join(dir, 'data', name), text, { mode: 0o600 });
      if (account) chownSync(join(dir, 'data', name), NOBODY, NOBODY);
    }
    appendFileSync(join(dir, 'data/postgresql.conf'), 'ssl = on\n');
    appendFileSync(join(dir, 'data/pg_hba.conf'), 'host all all 127.0.0.0/8 scram-sha-256\n');
  }

  /** Breaks off every connection, as a failover does. */
  async function stop() {
    if (server?.kill('SIGINT')) await once(server, 'exit');
  }

  beforeAll(async () => {
    if (!hasPostgres) return;
    [dir, port] = [scratch(), await freePort()];
    writeFileSync(join(dir, 'password'), password);
    if (account) chownSync(dir, NOBODY, NOBODY);
    const options = ['--no-sync', '--auth=scram-sha-256', `--pwfile=${dir}/password`, '--encoding=UTF8', '--locale=C'];
    execFileSync(join(bin, 'initdb'), ['-D', join(dir, 'data'), '-U', 'usher', ...options], account);
    if (tls) await offerTls();
    await start();
  });
  afterAll(stop);

  return {
    password,
    start,
    stop,
    async newDatabase(options = '') {
      const name = `trail_${randomBytes(4).toString('hex')}`;
      await query(urlOf('postgres'), `create database ${name} ${options}`);
      return urlOf(name);
    },
  };
}
