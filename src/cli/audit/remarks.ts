// What a reader must know about an answer's completeness. It goes to stderr.

import { type Continuity, missingIn } from '../../audit/query/continuity.ts';
import type { Filter } from '../../audit/query/filter.ts';
import { counted, shortfalls } from '../../audit/query/format.ts';
import { shortTime } from '../../audit/query/time.ts';
import { remark } from '../output/terminal.ts';

export function reportCoverage(continuity: Continuity, filter: Filter, fromPods: boolean): void {
  const { covers, gaps } = continuity;
  const short = shortfalls(continuity, filter, fromPods);
  short.forEach(remark);
  if (fromPods && covers && !short.length) {
    remark(`the pods' logs go back to ${shortTime(covers.first)}, and leave out pods that have been deleted`);
  }
  if (gaps.length) remark(`the source lacks ${counted(missingIn(gaps), 'record')}; usher audit stats lists the gaps`);
}
