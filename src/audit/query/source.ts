// What the commands and the page can ask, whether the records lie in logs or in a store.

import type { ApiRequest } from '../read/api-event.ts';
import type { AdmissionRecord } from '../record.ts';
import type { Continuity } from './continuity.ts';
import type { AuditEntry } from './entry.ts';
import type { Filter } from './filter.ts';
import type { SettingsChange } from './settings-history.ts';
import type { Counts } from './tally.ts';
import type { Period } from './time.ts';

export interface Stats extends Continuity {
  counts: Counts;
  settings: SettingsChange[];
}

export interface Excerpt<T> {
  total: number;
  latest: T[];
}

export interface Reconciliation {
  covers: Period;
  /** Writes that were stored while a hook of ours failed open. */
  bypassed: Excerpt<ApiRequest>;
  /** Requests that name a record which we do not have. */
  unrecorded: Excerpt<ApiRequest>;
  /** Records that no request accounts for. */
  unaccounted: Excerpt<AdmissionRecord>;
}

/** Logs are read once: call one of `entries`, `find` and `stats`, and `continuity` after it. */
export interface AuditSource {
  /** Oldest first. */
  entries(filter: Filter): AsyncIterable<AuditEntry[]>;
  /** Some of the records whose id starts so. */
  find(idStart: string): Promise<AuditEntry[]>;
  stats(filter: Filter): Promise<Stats>;
  continuity(filter: Filter): Promise<Continuity>;
  reconcile(filter: Filter): Promise<Reconciliation | undefined>;
  close(): Promise<void>;
}
