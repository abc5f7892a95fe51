import { counted } from '../query/format.ts';
import type { Period } from '../query/time.ts';

/** Why a log of each form may have yielded nothing. */
const HINTS = {
  json: "its JSON holds neither records nor API audit events; is it the webhook's stdout?",
  text: 'it is not JSON; expected JSON lines, or an export in JSON',
  binary: 'it is not text; expected UTF-8, UTF-16 with a byte order mark, or gzip',
};

/** What a log held. It grows as the log is read. */
export interface Reading {
  name: string;
  /** A container that failed to start has written no record, and that is no fault of the input. */
  ofPod?: true;
  lines: number;
  records: number;
  /** Lines that look like records, but cannot be read. */
  unreadable: number;
  firstUnreadable?: { line: number; cause: string };
  /** Why it could not be read to its end. */
  failure?: string;
  /** What its first line suggests. Absent if it is empty or blank. */
  form?: keyof typeof HINTS;
  /** It starts with its newest record, and is too long to be turned round. */
  newestFirst?: true;
  apiEvents: number;
  apiPeriod?: Period;
}

export function newReading(name: string): Reading {
  return { name, lines: 0, records: 0, unreadable: 0, apiEvents: 0 };
}

export function faultRemarks({ name, failure, unreadable, firstUnreadable: first }: Reading): string[] {
  const skipped =
    first && `skipped ${counted(unreadable, 'unreadable record')}; the first is on line ${first.line}: ${first.cause}`;
  return [failure && `could not be read to its end: ${failure}`, skipped].flatMap((text) =>
    text ? `${name}: ${text}` : [],
  );
}

export function formOf(line: string | undefined): Reading['form'] {
  if (line === undefined) return undefined;
  if (/[\0\ufffd]/.test(line)) return 'binary';
  return /^\s*[[{]\s*([[\]{}"]|$)|\{"\w+":/.test(line) ? 'json' : 'text';
}

/** Whether the log has content, and yet nothing that the command can use. */
export function yieldedNothing({ form, records, apiEvents, ofPod }: Reading, takesApiEvents: boolean): boolean {
  return !ofPod && form !== undefined && !records && !(takesApiEvents && apiEvents);
}

export function readingRemarks(reading: Reading, takesApiEvents: boolean): string[] {
  const { name, lines, form, records, unreadable, apiEvents, failure } = reading;
  const remarks = faultRemarks(reading);
  if (apiEvents && !takesApiEvents)
    remarks.push(`${name}: left out the API server's events; usher audit explain and import read those`);
  if (form && !records && !unreadable && !apiEvents)
    remarks.push(`${name}: no record in ${counted(lines, 'line')}: ${HINTS[form]}`);
  if (reading.newestFirst)
    remarks.push(`${name}: it is newest first, and too long to sort; export it oldest first, or import it`);
  if (!form && !failure) remarks.push(`${name}: it is empty`);
  return remarks;
}
