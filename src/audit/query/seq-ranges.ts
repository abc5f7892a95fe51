/** Consecutive `seq` numbers of one instance, both ends included. */
export interface SeqRange {
  first: number;
  last: number;
  /** Numbers, since a time's text may be a slice that keeps a whole chunk of its log in memory. */
  firstTime: number;
  lastTime: number;
}

/** Adds to a sorted list, joining neighbours. Returns false, and adds nothing, if the list already holds `range.first`. */
export function addRange(ranges: SeqRange[], range: SeqRange): boolean {
  let index = 0;
  let high = ranges.length;
  while (index < high) {
    const middle = (index + high) >> 1;
    if ((ranges[middle] as SeqRange).first <= range.first) index = middle + 1;
    else high = middle;
  }
  const before = index ? ranges[index - 1] : undefined;
  if (before && before.last >= range.first) return false;
  const after = ranges[index];
  const { last, lastTime } = after?.first === range.last + 1 ? (ranges.splice(index, 1)[0] as SeqRange) : range;
  if (before?.last === range.first - 1) {
    before.last = last;
    before.lastTime = lastTime;
  } else ranges.splice(index, 0, { ...range, last, lastTime });
  return true;
}

/** Records that retention has removed. Its times are the earliest and the latest among them. */
export interface ExpiredRange extends SeqRange {
  instance: string;
}

/** Sorts ranges, and joins those that touch or overlap. */
export function mergeRanges(ranges: readonly SeqRange[]): SeqRange[] {
  const merged: SeqRange[] = [];
  for (const { first, last, firstTime, lastTime } of ranges.toSorted((a, b) => a.first - b.first)) {
    const previous = merged.at(-1);
    if (!previous || first > previous.last + 1) merged.push({ first, last, firstTime, lastTime });
    else {
      previous.last = Math.max(previous.last, last);
      previous.firstTime = Math.min(previous.firstTime, firstTime);
      previous.lastTime = Math.max(previous.lastTime, lastTime);
    }
  }
  return merged;
}
