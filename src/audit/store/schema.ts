// The tables are a permanent format: a change is a new entry in one of the two lists below, never an edit.
// Times are milliseconds since 1970.

import type { Generated } from 'kysely';
import { WRITES_MIGRATION, type WriteTables } from '../explain/tables.ts';
import type { Migration } from './column-types.ts';

export interface Tables extends WriteTables {
  usher_migrations: { version: number; time: number };
  usher_additions: { name: string; time: number };
  usher_records: {
    /** The order of arrival, which settles ties in `time`. */
    position: Generated<number>;
    id: string;
    time: number;
    instance: string;
    seq: number;
    facet: number;
    /** The object's `name`, else its `generateName`. */
    name: string;
    /** The line as it was written. Every other column is derived from it. */
    record: string;
    /** 1 if `record` is the same JSON in other bytes: a log pipeline or the database's encoding changed them. */
    rewritten: Generated<number>;
  };
  /** Each combination of kind, namespace, user and findings, as JSON. They are few, so filters and counts work on them. */
  usher_facets: { id: number; digest: string; facet: string };
  /** From the API server's audit log: a row for each record that a request names, or with `''` if it names none. */
  usher_api_requests: {
    audit_id: string;
    record_id: string;
    time: number;
    end_time: number;
    username: string;
    namespace: string;
    name: string;
    stored: number;
    bypassed: number;
    request: string;
  };
  /** The periods that imported API server logs cover. */
  usher_api_periods: { first_time: number; last_time: number };
  /** At most one row, which only 0.1.0 writes: its retention has removed the calls before this time. */
  usher_retention: { expired_before: number };
  /** The ranges of `seq` that retention has removed, each with its earliest and latest time. */
  usher_expired: { instance: string; first_seq: number; last_seq: number; first_time: number; last_time: number };
  /** One row: the time that retention last took for now, and the latest cutoff at which it removed anything. */
  usher_retention_state: { clock: number; removed_before: number };
}

/** The `facet` of every event but a seal. Those of calls are above it. */
export const EVENT_FACET = 0;
/** Seals are many, so they are kept apart from the other events. */
export const SEAL_FACET = -1;

/** Changes that earlier versions cannot work with. They refuse a store that has more of these than they know. */
export const MIGRATIONS: readonly Migration[] = [
  ({ serialKey, bytewise }) => [
    `create table usher_records (
      position ${serialKey}, id ${bytewise} not null, time bigint not null, instance ${bytewise} not null,
      seq bigint not null, facet integer not null, name ${bytewise} not null, record text not null)`,
    'create unique index usher_records_id on usher_records (id)',
    'create unique index usher_records_seq on usher_records (instance, seq)',
    'create index usher_records_time on usher_records (time, position, facet)',
    'create index usher_records_facet on usher_records (facet, time, position)',
    'create index usher_records_name on usher_records (name, time, position, facet)',
    `create table usher_facets (id integer primary key, digest ${bytewise} not null unique, facet text not null)`,
    `create table usher_api_requests (
      audit_id ${bytewise} not null, record_id ${bytewise} not null, time bigint not null, end_time bigint not null,
      username text not null, namespace text not null, name ${bytewise} not null, stored integer not null,
      bypassed integer not null, request text not null, primary key (record_id, audit_id, time))`,
    'create index usher_api_requests_time on usher_api_requests (time)',
    'create index usher_api_requests_name on usher_api_requests (name)',
    `create table usher_api_periods (
      first_time bigint not null, last_time bigint not null, primary key (first_time, last_time))`,
    'create table usher_retention (expired_before bigint not null)',
  ],
];

export type Addition = 'expired' | 'rewritten' | 'writes';

/** Changes that earlier versions can ignore, so that their pods go on writing during an upgrade or after a rollback. */
export const ADDITIONS: Readonly<Record<Addition, Migration>> = {
  expired: ({ bytewise }) => [
    `create table usher_expired (
      instance ${bytewise} not null, first_seq bigint not null, last_seq bigint not null,
      first_time bigint not null, last_time bigint not null, primary key (instance, first_seq))`,
    'create table usher_retention_state (clock bigint not null, removed_before bigint not null)',
    `insert into usher_retention_state
      select coalesce(max(time), ${Date.now()}), 0 from usher_records where time <= ${Date.now()}`,
  ],
  rewritten: () => ['alter table usher_records add column rewritten integer not null default 0'],
  writes: WRITES_MIGRATION,
};

/** PostgreSQL takes no NUL in text, and at most 2,700 bytes in an index entry. The JSON columns keep the whole value. */
export function asKey(text: string | undefined): string {
  return (text ?? '').slice(0, 512).replace(/[\0\p{Surrogate}]/gu, '\ufffd');
}
