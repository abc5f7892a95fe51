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
