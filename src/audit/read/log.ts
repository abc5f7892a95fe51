// Picks the records out of a log, whatever else is in it.

import { Ajv } from 'ajv';
import schema from '../../../schemas/audit-record.schema.json';
import { isObject, type JsonObject } from '../../kube/json.ts';
import type { AuditEntry } from '../query/entry.ts';
import { earlier, later } from '../query/time.ts';
import { type AuditRecord, RECORD_VERSION } from '../record.ts';
import { type ApiRequest, isApiEvent, readApiEvent } from './api-event.ts';
import { linesOf, MAX_LINE_LENGTH } from './lines.ts';
import type { Reading } from './reading.ts';
import { createUnwrapper } from './runtime-lines.ts';

/** A key that only a record or an API server's event has, perhaps inside a quoted string; or a record's first bytes. */
const RECORD_LIKE = /"(?:v|seq|requestUid|findings|changes|failClosed|auditID)\\*"+\s*:|\{(?:"(?:v"?)?)?\s*$/;
const fitsSchema = new Ajv({ validateFormats: false, validateSchema: false, meta: false }).compile<AuditRecord>(schema);

export interface LogBatch {
  entries: AuditEntry[];
  requests: ApiRequest[];
}

export interface Logs {
  /** For a heading. */
  label: string;
  /** What is there now. Each is in order of time. */
  present: AsyncIterable<LogBatch>[];
  /** What comes afterwards, without end. It may repeat records. */
  follow?(): AsyncIterable<LogBatch>;
  readings: Reading[];
  /** Whether a replica still runs, where that is known. */
  alive?: (instance: string) => boolean | undefined;
}

function parse(text: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Never quotes the line. */
function faultOf(value: JsonObject | undefined): string {
  if (!value) return 'it is cut short, or not one JSON object on one line';
  if (typeof value.v === 'number' && value.v > RECORD_VERSION) return 'it is from a newer kube-usher';
  fitsSchema(value);
  const [first] = (fitsSchema.errors ?? []).filter(({ schemaPath }) =>
    schemaPath.startsWith(`#/anyOf/${'event' in value ? 1 : 0}`),
  );
  return `${first?.instancePath.slice(1, 80) || 'it'} ${first?.keyword === 'pattern' ? 'is not in the expected form' : first?.message}`;
}

function takeApiEvent(value: JsonObject, reading: Reading, found: LogBatch): string | undefined {
  const event = readApiEvent(value);
  if (!event) return "it is an API server's event without its id or times";
  // A watch that ends now may have begun long before this log did.
  const start = value.verb === 'watch' ? event.endTime : event.time;
  const { first = start, last = event.endTime } = reading.apiPeriod ?? {};
  reading.apiPeriod = { first: earlier(start, first), last: later(event.endTime, last) };
  reading.apiEvents++;
  if (event.request) found.requests.push(event.request);
  return undefined;
}

/** Gives the fault of a line that should have been readable. */
function take(line: string, reading: Reading, found: LogBatch): string | undefined {
  if (line.length > MAX_LINE_LENGTH) return `it is longer than ${MAX_LINE_LENGTH / 1024 / 1024} MiB`;
  // What stands before the brace is a prefix, such as kubectl's pod name or timestamp.
  const start = line.indexOf('{');
  const text = start < 0 ? '' : line.slice(start).trimEnd();
  const glued = start > 0 && RECORD_LIKE.test(line.slice(0, start));
  const value = text && !glued ? parse(text) : undefined;
  if (value && isApiEvent(value)) return takeApiEvent(value, reading, found);
  if (!fitsSchema(value)) return RECORD_LIKE.test(line) ? faultOf(value) : undefined;
  reading.records++;
  found.entries.push({ record: value, text });
  return undefined;
}

async function* untilFailure(chunks: AsyncIterable<Buffer>, reading: Reading): AsyncGenerator<Buffer> {
  try {
    yield* chunks;
  } catch (error) {
    reading.failure = (error as Error).message;
  }
}

/** Never rejects: what could not be read is noted in `reading`, and the rest still counts. */
export async function* readLog(chunks: AsyncIterable<Buffer>, reading: Reading): AsyncGenerator<LogBatch> {
  const { unwrap, unfinished } = createUnwrapper();

  function read(line: string | undefined, found: LogBatch): void {
    const cause = line && take(line, reading, found);
    if (!cause) return;
    reading.unreadable++;
    reading.firstUnreadable ??= { line: reading.lines, cause };
  }

  for await (const lines of linesOf(untilFailure(chunks, reading))) {
    const found: LogBatch = { entries: [], requests: [] };
    for (const line of lines) {
      reading.lines++;
      read(unwrap(line), found);
    }
    yield found;
  }
  const found: LogBatch = { entries: [], requests: [] };
  for (const line of unfinished()) read(line, found);
  yield found;
}

export type { LogBatch as Found };
