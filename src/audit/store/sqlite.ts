import { closeSync, openSync, statSync } from 'node:fs';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { type Dialect, SqliteDialect, type SqliteStatement } from 'kysely';
import type { Purpose } from './location.ts';

const CACHE_KIB: Record<Purpose, number> = { read: 2000, import: 24_000, serve: 4000 };
const MAX_STATEMENTS = 64;

/** When two processes switch a new file to WAL at once, SQLite ignores the busy timeout and fails one. It retries. */
async function enterWalMode(database: { exec(sql: string): unknown }, attempts = 10): Promise<void> {
  try {
    database.exec('pragma page_size = 8192; pragma journal_mode = wal; pragma journal_size_limit = 16777216');
  } catch (error) {
    if (!attempts || (error as NodeJS.ErrnoException).code !== 'SQLITE_BUSY') throw error;
    await sleep(50);
    await enterWalMode(database, attempts - 1);
  }
}

/** libsql cannot finalize a statement, and keeps a closed database's files open until all of them are collected. */
async function collectStatements(): Promise<void> {
  await nextTurn();
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  await nextTurn();
}

/** An empty `path` is a temporary database. */
export async function connectSqlite(path: string, purpose: Purpose): Promise<Dialect> {
  if (purpose === 'read' && !statSync(path, { throwIfNoEntry: false })?.isFile()) throw new Error('no such file');
  if (purpose !== 'read' && path && !statSync(path, { throwIfNoEntry: false })) closeSync(openSync(path, 'a', 0o600));
  const { default: Sqlite } = await import('libsql');
  // libsql ignores its `readonly` option.
  const database = new Sqlite(purpose === 'read' ? `${pathToFileURL(path)}?mode=ro` : path);
  try {
    database.exec(`pragma busy_timeout = ${purpose === 'serve' ? 2000 : 30_000}`);
    database.exec(`pragma cache_size = -${CACHE_KIB[purpose]}`);
    database.exec('pragma case_sensitive_like = on');
    if (purpose !== 'read') await enterWalMode(database);
    // Each statement keeps an undo log. The temporary store would follow it into memory, and may be large.
    if (path) database.exec('pragma temp_store = memory');
  } catch (error) {
    database.close();
    throw error;
  }

  // The garbage collector does not see a statement's memory, so a writer that prepared each anew would pile them up.
  const statements = new Map<string, SqliteStatement>();
  function prepare(sql: string): SqliteStatement {
    if (statements.size > MAX_STATEMENTS) statements.clear();
    const statement = statements.get(sql) ?? database.prepare(sql);
    statements.set(sql, statement);
    return statement;
  }

  async function close(): Promise<void> {
    try {
      // Another connection may keep the `-wal` file alive. A copy of the main file should still have every record.
      if (purpose !== 'read') database.exec('pragma wal_checkpoint(passive)');
    } finally {
      statements.clear();
      database.close();
      await collectStatements();
    }
  }
  return new SqliteDialect({ database: { prepare, close: () => void close().catch(() => undefined) } });
}
