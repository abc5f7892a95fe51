// What a reader must know about an answer's completeness. It goes to stderr.

import { type Continuity, missingIn } from '../../audit/query/continuity.ts';
import type { Filter } from '../../audit/query/filter.ts';
import { counted, shortfalls } from '../../audit/query/format.ts';
import { shortTime } from '../../audit/query/time.ts';
import type { Reading } from '../../audit/read/log.ts';
import { ExitCode } from '../exit-codes.ts';
import { remark } from '../output/terminal.ts';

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

/** A log that broke off fails the command, after the rest has been given. */
export function reportReadings(readings: readonly Reading[], takesApiEvents: boolean): void {
  for (const reading of readings) readingRemarks(reading, takesApiEvents).forEach(remark);
  if (readings.some(({ failure }) => failure)) process.exitCode = ExitCode.error;
}

export function reportCoverage(continuity: Continuity, filter: Filter, fromPods: boolean): void {
  const { covers, gaps } = continuity;
  const short = shortfalls(continuity, filter, fromPods);
  short.forEach(remark);
  if (fromPods && covers && !short.length) {
    remark(`the pods' logs go back to ${shortTime(covers.first)}, and leave out pods that have been deleted`);
  }
  if (gaps.length) remark(`the source lacks ${counted(missingIn(gaps), 'record')}; usher audit stats lists the gaps`);
}
