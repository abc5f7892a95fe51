// Picks the records out of a log, whatever else is in it.

import type { JsonObject } from '../../kube/json.ts';
import type { AuditEntry } from '../query/entry.ts';
import { earlier, later } from '../query/time.ts';
import { type ApiRequest, readApiEvent } from './api-event.ts';
import { CUT_SHORT, createFinder, mentionsRecord } from './finder.ts';
import { createSplitter, MAX_JSON_LENGTH } from './json-splitter.ts';
import { type Lines, linesOf } from './lines.ts';
import { formOf, type Reading } from './reading.ts';
import { createUnwrapper } from './runtime-lines.ts';

/** How a later line of pretty-printed JSON starts. Any other line means that the open object was cut short. */
const CONTINUATION = /^(?:[\s"}\]]|$)/;
/** A chunk with fewer records is mostly other text. */
const FEW_RECORDS = 64;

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

/** A record's text is a slice, which keeps the whole chunk of its log in memory. A copy does not. */
function detach(entries: AuditEntry[]): void {
  for (const entry of entries) entry.text = structuredClone(entry.text);
}

interface LineReader {
  read(lines: Lines): LogBatch;
  end(): LogBatch;
}

function createLineReader(reading: Reading): LineReader {
  let batch: LogBatch = { entries: [], requests: [] };
  /** The line on which the JSON that is being read began. */
  let startLine = 0;
  let cutLine = 0;
  let inLongLine = false;
  let reported = false;

  function onFault(cause: string): void {
    // A torn line falls into many pieces, but is one record.
    if (cause === CUT_SHORT && cutLine === startLine) return;
    if (cause === CUT_SHORT) cutLine = startLine;
    reading.unreadable++;
    reading.firstUnreadable ??= { line: startLine, cause };
  }

  function onApiEvent(value: JsonObject): void {
    const event = readApiEvent(value);
    if (!event) {
      onFault("it is an API server's event without its id or times");
      return;
    }
    // A watch that ends now may have begun long before this log did.
    const start = value.verb === 'watch' ? event.endTime : event.time;
    const { first = start, last = event.endTime } = reading.apiPeriod ?? {};
    reading.apiPeriod = { first: earlier(start, first), last: later(event.endTime, last) };
    reading.apiEvents++;
    if (event.request) batch.requests.push(event.request);
  }

  function onEntry(entry: AuditEntry): void {
    reading.records++;
    batch.entries.push(entry);
  }

  const finder = createFinder({ onEntry, onApiEvent, onFault });
  const runtime = createUnwrapper();
  const splitter = createSplitter({
    keepsWhole: mentionsRecord,
    onJson(text) {
      reported = finder.inJson(text) || reported;
      startLine = reading.lines;
    },
    onTooLong: () => onFault(`it is longer than ${MAX_JSON_LENGTH / 1024 / 1024} MiB`),
  });

  function beginLine(line: string): void {
    if (splitter.isOpen() && !CONTINUATION.test(line)) splitter.cut();
    reading.lines++;
    if (!splitter.isOpen()) startLine = reading.lines;
  }

  function readUnwrapped(line: string | undefined): void {
    if (!line || finder.inLine(line) !== undefined) return;
    reported = false;
    splitter.push(line);
    splitter.endLine();
    if (!reported && !splitter.isOpen() && mentionsRecord(line)) onFault(CUT_SHORT);
  }

  function readLine(line: string): void {
    if (!inLongLine) beginLine(line);
    if (inLongLine || splitter.isOpen()) {
      splitter.push(line);
      splitter.endLine();
    } else readUnwrapped(runtime.unwrap(line));
    inLongLine = false;
  }

  function takeBatch(): LogBatch {
    const taken = batch;
    batch = { entries: [], requests: [] };
    return taken;
  }

  return {
    read({ ended, part }) {
      for (const line of ended) readLine(line);
      if (part) {
        if (!inLongLine) beginLine(part);
        inLongLine = true;
        splitter.push(part);
      }
      if (batch.entries.length < FEW_RECORDS) detach(batch.entries);
      return takeBatch();
    },
    end() {
      splitter.cut();
      for (const line of runtime.unfinished()) {
        readUnwrapped(line);
        splitter.cut();
      }
      return takeBatch();
    },
  };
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
  const reader = createLineReader(reading);
  for await (const lines of linesOf(untilFailure(chunks, reading))) {
    reading.form ??= formOf(lines.ended.find((line) => line.trim()) ?? lines.part);
    yield reader.read(lines);
  }
  yield reader.end();
}
