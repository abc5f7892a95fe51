/** An unbroken run of one instance's `seq`. */
export interface Span {
  first: number;
  last: number;
  /** Numbers, since a time's text may be a slice that keeps a whole chunk of its log in memory. */
  firstTime: number;
  lastTime: number;
}

/** Adds to a sorted list, joining neighbours. Says false, and adds nothing, if the list has the span's start already. */
export function addSpan(spans: Span[], span: Span): boolean {
  let index = 0;
  let high = spans.length;
  while (index < high) {
    const middle = (index + high) >> 1;
    if ((spans[middle] as Span).first <= span.first) index = middle + 1;
    else high = middle;
  }
  const before = index ? spans[index - 1] : undefined;
  if (before && before.last >= span.first) return false;
  const after = spans[index];
  const { last, lastTime } = after?.first === span.last + 1 ? (spans.splice(index, 1)[0] as Span) : span;
  if (before?.last === span.first - 1) {
    before.last = last;
    before.lastTime = lastTime;
  } else spans.splice(index, 0, { ...span, last, lastTime });
  return true;
}
