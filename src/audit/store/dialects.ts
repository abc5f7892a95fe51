// All that differs between SQLite and PostgreSQL. Each driver is loaded only when it is used.

import { closeSync, openSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { type Dialect, PostgresDialect, SqliteDialect, type SqliteStatement } from 'kysely';
import type { ColumnTypes } from './schema.ts';

/** `read` never creates or alters anything. `serve` gives up sooner than `import`, and keeps less in memory. */
export type Purpose = 'read' | 'import' | 'serve';

export interface SqlEngine {
  types: ColumnTypes;
  connect(address: string, purpose: Purpose): Promise<Dialect>;
  /** Starts a transaction that no other writer runs beside. */
  beginWriting: string[];
  /** A query that returns a row if the store has been set up. */
  findMigrations: string;
}

/** "usher" in ASCII. */
const WRITE_LOCK = 0x7573686572;

/** When two processes switch a new file to WAL at once, SQLite ignores the busy timeout and fails one. It retries. */
async function enterWalMode(database: { exec(sql: string): unknown }, attempts = 10): Promise<void> {
  try {
    database.exec('pragma page_size = 8192; pragma journal_mode = wal');
  } catch (error) {
    if (!attempts || (error as NodeJS.ErrnoException).code !== 'SQLITE_BUSY') throw error;
    await sleep(50);
    await enterWalMode(database, attempts - 1);
  }
}

async function connectSqlite(path: string, purpose: Purpose): Promise<Dialect> {
  if (purpose === 'read' && !statSync(path, { throwIfNoEntry: false })?.isFile()) throw new Error('no such file');
  if (purpose !== 'read' && path && !statSync(path, { throwIfNoEntry: false })) closeSync(openSync(path, 'a', 0o600));
  const { default: Sqlite } = await import('libsql');
  // libsql ignores its `readonly` option.
  const database = new Sqlite(purpose === 'read' ? `${pathToFileURL(path)}?mode=ro` : path);
  try {
    database.exec(`pragma busy_timeout = ${purpose === 'serve' ? 2000 : 30_000}`);
    database.exec(`pragma cache_size = -${purpose === 'serve' ? 8000 : 128_000}`);
    if (purpose !== 'read') await enterWalMode(database);
    // Each statement keeps an undo log. The temporary store would follow it into memory, and may be large.
    if (path) database.exec('pragma temp_store = memory');
  } catch (error) {
    database.close();
    throw error;
  }
  // A bulk insert repeats one long statement.
  let last: { sql: string; statement: SqliteStatement } | undefined;
  const prepare = (sql: string): SqliteStatement => {
    if (last?.sql !== sql) last = { sql, statement: database.prepare(sql) };
    return last.statement;
  };
  const close = (): void => {
    // libsql closes only once every statement is collected. Until then, a copy of the one file would lack records.
    if (purpose !== 'read') database.exec('pragma wal_checkpoint(passive)');
    database.close();
  };
  return new SqliteDialect({ database: { prepare, close } });
}

async function connectPostgres(connectionString: string, purpose: Purpose): Promise<Dialect> {
  const { default: pg } = await import('pg');
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString,
    types,
    max: purpose === 'read' ? 4 : 1,
    application_name: 'kube-usher',
    connectionTimeoutMillis: 10_000,
    query_timeout: purpose === 'serve' ? 30_000 : undefined,
    keepAlive: true,
  });
  // A broken connection also fails its query, which is where it is reported.
  pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));
  return new PostgresDialect({ pool });
}

export const SQL_ENGINES: Readonly<Record<'sqlite' | 'postgres', SqlEngine>> = {
  sqlite: {
    types: { serialKey: 'integer primary key', bytewise: 'text' },
    connect: connectSqlite,
    beginWriting: ['begin immediate'],
    findMigrations: "select 1 from sqlite_master where name = 'usher_migrations'",
  },
  postgres: {
    types: { serialKey: 'bigint generated always as identity primary key', bytewise: 'text collate "C"' },
    connect: connectPostgres,
    beginWriting: [
      'begin isolation level read committed',
      // A replica that vanishes while it holds the lock must not stop the others.
      "set local idle_in_transaction_session_timeout = '20s'",
      `select pg_advisory_xact_lock(${WRITE_LOCK})`,
    ],
    findMigrations: "select 1 from pg_class where relname = 'usher_migrations' and pg_table_is_visible(oid)",
  },
};
