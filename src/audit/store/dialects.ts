// What differs between SQLite and PostgreSQL. Each driver is loaded only when it is used.

import { type Dialect, type RawBuilder, sql } from 'kysely';
import type { ColumnTypes } from './column-types.ts';
import type { Purpose } from './location.ts';

export interface SqlEngine {
  types: ColumnTypes;
  connect(address: string, purpose: Purpose): Promise<Dialect>;
  /** Starts a transaction that no other writer runs beside. */
  beginWriting: string[];
  /** Makes a change to a table give up, rather than wait for a long reader such as a backup. */
  beginAltering: string[];
  /** A query that returns a row if the table exists. */
  findTable(name: string): RawBuilder<unknown>;
  /** How a statement names its parameter at this position, from 1. */
  placeholder(position: number): string;
  /** A table with the array's items in its column `value`. With it, one statement serves any number of rows. */
  itemsOf(items: readonly unknown[]): RawBuilder<unknown>;
}

/** "usher" in ASCII. */
const WRITE_LOCK = 0x7573686572;

export const SQL_ENGINES: Readonly<Record<'sqlite' | 'postgres', SqlEngine>> = {
  sqlite: {
    types: { serialKey: 'integer primary key', bytewise: 'text' },
    connect: async (path, purpose) => (await import('./sqlite.ts')).connectSqlite(path, purpose),
    beginWriting: ['begin immediate'],
    beginAltering: [],
    findTable: (name) => sql`select 1 from sqlite_master where name = ${name}`,
    placeholder: () => '?',
    itemsOf: (items) => sql`json_each(${JSON.stringify(items)})`,
  },
  postgres: {
    types: { serialKey: 'bigint generated always as identity primary key', bytewise: 'text collate "C"' },
    connect: async (url, purpose) => (await import('./postgres.ts')).connectPostgres(url, purpose),
    beginWriting: [
      'begin isolation level read committed',
      // A replica that vanishes while it holds the lock must not stop the others.
      "set local idle_in_transaction_session_timeout = '20s'",
      `select pg_advisory_xact_lock(${WRITE_LOCK})`,
    ],
    beginAltering: ["set local lock_timeout = '2s'"],
    findTable: (name) => sql`select 1 from pg_class where relname = ${name} and pg_table_is_visible(oid)`,
    placeholder: (position) => `$${position}`,
    itemsOf: (items) => sql`jsonb_array_elements(cast(${JSON.stringify(items)} as jsonb))`,
  },
};
