// Finds missing records. Of a filter only the period applies, since a record that is filtered out is not missing.

import type { EventRecord } from '../record.ts';
import { type Filter, overlaps } from './filter.ts';
import { type ExpiredRange, mergeRanges, type SeqRange } from './seq-ranges.ts';
import { isoTime, type Period } from './time.ts';

export interface Gap {
  instance: string;
  firstSeq: number;
  lastSeq: number;
  /** The time of the record before it. Absent when the source lacks the instance's beginning. */
  after?: string;
  before: string;
}

/** A replica whose records end without a `stop`, and which is not known to be running. */
export interface Unstopped {
  instance: string;
  lastSeq: number;
  lastTime: string;
  /** `replaced`: its host has started another since. `unknown`: it was killed, or it still runs. */
  state: 'ended' | 'replaced' | 'unknown';
}

export interface Continuity {
  /** Absent when the source has no records. */
  covers?: Period;
  gaps: Gap[];
  unstopped: Unstopped[];
}

/** What retention has removed from a store. That is not missing. */
export interface Retained {
  expired?: readonly ExpiredRange[];
  /** The store covers nothing before this time. */
  expiredBefore?: number;
  /** 0.1.0 removed calls before this time without marks, so a gap that starts there cannot be told from its work. */
  unmarkedBefore?: number;
}

export interface ContinuityInput extends Retained {
  ranges: ReadonlyMap<string, readonly SeqRange[]>;
  events: readonly EventRecord[];
  alive?(instance: string): boolean | undefined;
}

function hostOf(instance: string): string {
  return instance.replace(/\/[^/]*$/, '');
}

export function missingIn(gaps: readonly Gap[]): number {
  return gaps.reduce((sum, { firstSeq, lastSeq }) => sum + lastSeq - firstSeq + 1, 0);
}

function gapsOf(instance: string, ranges: readonly SeqRange[]): Gap[] {
  return ranges.flatMap(({ first, firstTime }, index) => {
    const previous = ranges[index - 1];
    const firstSeq = (previous?.last ?? 0) + 1;
    if (first === firstSeq) return [];
    return [
      {
        instance,
        firstSeq,
        lastSeq: first - 1,
        after: previous && isoTime(previous.lastTime),
        before: isoTime(firstTime),
      },
    ];
  });
}

function unstoppedOf({ ranges, events, alive }: ContinuityInput): Unstopped[] {
  const stopped = new Set(events.filter(({ event }) => event === 'stop').map(({ instance }) => instance));
  const starts = events.filter(({ event }) => event === 'start');
  return [...ranges].flatMap(([instance, runs]) => {
    const end = runs.at(-1);
    const running = alive?.(instance);
    if (!end || running || stopped.has(instance)) return [];
    const lastTime = isoTime(end.lastTime);
    const replaced = starts.some((start) => start.time > lastTime && hostOf(start.instance) === hostOf(instance));
    const state = running === false ? 'ended' : replaced ? 'replaced' : 'unknown';
    return [{ instance, lastSeq: end.last, lastTime, state }];
  });
}

function coverageOf({ ranges, expiredBefore = -Infinity }: ContinuityInput): Period | undefined {
  const times = [...ranges.values()].flat().flatMap(({ firstTime, lastTime }) => [firstTime, lastTime]);
  const [first, last] = [times.sort((a, b) => a - b)[0], times.at(-1)];
  if (first === undefined || last === undefined) return undefined;
  return { first: isoTime(Math.max(first, expiredBefore)), last: isoTime(Math.max(last, expiredBefore)) };
}

/** Each instance's records that are accounted for: those that are there, and those that retention removed. */
function withExpired({ ranges, expired = [] }: ContinuityInput): ContinuityInput['ranges'] {
  const all = new Map(ranges);
  for (const range of expired) all.set(range.instance, mergeRanges([...(all.get(range.instance) ?? []), range]));
  return all;
}

export function continuityOf(input: ContinuityInput, filter: Filter): Continuity {
  const known = { ...input, ranges: withExpired(input) };
  const [expired = '', unmarked = ''] = [input.expiredBefore, input.unmarkedBefore].map((time) =>
    time === undefined ? undefined : isoTime(time),
  );
  return {
    covers: coverageOf(known),
    gaps: [...known.ranges]
      .flatMap(([instance, ranges]) => gapsOf(instance, ranges))
      .filter(({ after, before }) => (after ?? before) >= unmarked && overlaps(filter, after, before))
      .sort((a, b) => a.before.localeCompare(b.before)),
    unstopped: unstoppedOf(known)
      .filter(({ lastTime }) => lastTime >= expired && overlaps(filter, lastTime, lastTime))
      .sort((a, b) => a.lastTime.localeCompare(b.lastTime)),
  };
}
