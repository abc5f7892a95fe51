import type { ApiRequest } from '../read/api-event.ts';
import type { AdmissionRecord, AuditRecord } from '../record.ts';

/** A record, with what its source knows about it. */
export interface AuditEntry {
  record: AuditRecord;
  /** The record as it was written, unless `rewritten` is set. */
  text: string;
  /** A log pipeline parsed the record, so `text` is our own JSON of it. That may still equal the original. */
  rewritten?: true;
  /** What the API server's log says of the call, if that has been imported. */
  request?: ApiRequest;
}

export function isCall(record: AuditRecord): record is AdmissionRecord {
  return !('event' in record);
}
