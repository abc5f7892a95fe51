// Tells a record from other JSON, and says what is wrong with one that does not fit the schema.

import { Ajv } from 'ajv';
import schema from '../../../schemas/audit-record.schema.json';
import { isObject, type Json, type JsonObject } from '../../kube/json.ts';
import type { AuditEntry } from '../query/entry.ts';
import { normalTime } from '../query/time.ts';
import { type AuditRecord, RECORD_VERSION } from '../record.ts';

const fitsSchema = new Ajv({ validateFormats: false, validateSchema: false, meta: false }).compile<AuditRecord>(schema);
const FIELDS = new Set(schema.anyOf.flatMap(({ properties }) => Object.keys(properties)));
/** How the webhook starts every record. Text that starts otherwise has been parsed and written again. */
const AS_WRITTEN = `{"v":${RECORD_VERSION},"id":"`;

/** Returns undefined unless `text`, which parses as `value`, is a record as the webhook wrote it. */
export function exactEntry(value: unknown, text: string): AuditEntry | undefined {
  return text.startsWith(AS_WRITTEN) && !text.includes('\n') && fitsSchema(value) ? { record: value, text } : undefined;
}

export function isRecordLike(value: JsonObject): boolean {
  return 'seq' in value && 'instance' in value && 'settings' in value;
}

/**
 * The record in an object that a log pipeline has parsed. Pipelines add fields of their own, and some move `time` to
 * the wrapper, as Google Cloud Logging does, or spell it in their own way.
 */
export function rewrittenEntry(value: JsonObject, wrapperTime: Json | undefined): AuditEntry | undefined {
  const record = Object.fromEntries(Object.entries(value).filter(([field]) => FIELDS.has(field)));
  record.time = normalTime(value.time ?? wrapperTime);
  return fitsSchema(record) ? { record, text: JSON.stringify(record), rewritten: true } : undefined;
}

/** Why this is no record. Never quotes a value. */
export function faultOf(value: Json): string {
  if (!isObject(value)) return 'it is not a JSON object';
  if (typeof value.v === 'number' && value.v > RECORD_VERSION) return 'it is from a newer kube-usher';
  fitsSchema(value);
  // The schema's alternatives are a call, an event and a seal.
  const alternative = value.event === 'seal' ? 2 : Number('event' in value);
  const first = fitsSchema.errors?.find(({ schemaPath }) => schemaPath.startsWith(`#/anyOf/${alternative}`));
  const problem = first && first.keyword !== 'pattern' ? first.message : 'is not in the expected form';
  return `${first?.instancePath.slice(1, 80) || 'it'} ${problem}`;
}
