import { counted } from '../query/format.ts';
import type { Period } from '../query/time.ts';

/** What a log held. It grows as the log is read. */
export interface Reading {
  name: string;
  lines: number;
  records: number;
  /** Lines that look like records, but cannot be read. */
  unreadable: number;
  firstUnreadable?: { line: number; cause: string };
  /** Why it could not be read to its end. */
  failure?: string;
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

export function readingRemarks(reading: Reading, takesApiEvents: boolean): string[] {
  const { name, lines, records, unreadable, apiEvents } = reading;
  return [
    ...faultRemarks(reading),
    apiEvents && !takesApiEvents && `${name}: left out the API server's events; usher audit import reads those`,
    lines &&
      !(records + unreadable + apiEvents) &&
      `${name}: no record in ${counted(lines, 'line')}; expected JSON lines in UTF-8`,
  ].filter((text) => typeof text === 'string');
}
