// The writes in the API server's audit log. Like the store's other tables, these are a permanent format.

import type { Migration } from '../store/column-types.ts';

export interface WriteTables {
  /** A row for each write. `resource` is the plural alone, and `request` an `ApiRequest` as JSON. */
  usher_api_writes: { time: number; audit_id: string; resource: string; name: string; request: string };
  /** A row for each webhook that changed a write, and each of our records of that write, or `''` if there is none. */
  usher_webhook_changes: { webhook: string; time: number; audit_id: string; record_id: string };
}

export const WRITES_MIGRATION: Migration = ({ bytewise }) => [
  `create table usher_api_writes (
    time bigint not null, audit_id ${bytewise} not null, resource ${bytewise} not null, name ${bytewise} not null,
    request text not null, primary key (time, audit_id))`,
  'create index usher_api_writes_name on usher_api_writes (name, resource, time)',
  `create table usher_webhook_changes (
    webhook ${bytewise} not null, time bigint not null, audit_id ${bytewise} not null, record_id ${bytewise} not null,
    primary key (webhook, time, audit_id, record_id))`,
  'create index usher_webhook_changes_time on usher_webhook_changes (time)',
  'create index usher_webhook_changes_record on usher_webhook_changes (record_id, webhook)',
];
