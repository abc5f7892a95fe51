import { OUTCOMES, type Outcome } from '../../admission/decision.ts';
import type { Filter } from './filter.ts';

const MAX_BUCKETS = 72;
const DAY_MS = 86_400_000;
const WIDTHS_MS = [1, 5, 15, 60, 300, 900, 1800, 3600, 10_800, 21_600, 43_200].map((seconds) => seconds * 1000);

/** The calls from `start` up to `end`. */
export interface Bucket {
  start: number;
  end: number;
  outcomes: Record<Outcome, number>;
}

/** Empty buckets of a round width over the period asked for, or else over that of the records. */
export function bucketsOf({ since, until }: Filter, firstTime: number, lastTime: number): Bucket[] {
  const [first, end] = [since ?? firstTime, until ?? lastTime + 1];
  const least = (end - first) / MAX_BUCKETS;
  const width = WIDTHS_MS.find((each) => each >= least) ?? Math.ceil(least / DAY_MS) * DAY_MS;
  const buckets: Bucket[] = [];
  for (let start = Math.floor(first / width) * width; first < end && start < end; start += width) {
    const outcomes = Object.fromEntries(OUTCOMES.map((outcome) => [outcome, 0])) as Bucket['outcomes'];
    buckets.push({ start: Math.max(start, since ?? start), end: Math.min(start + width, until ?? Infinity), outcomes });
  }
  return buckets;
}
