// Finds where one run's chain is broken, and which of its records no signature covers.

import type { KeyObject } from 'node:crypto';
import { addRange, type SeqRange } from '../query/seq-ranges.ts';
import type { RecordRef, Run, Segment } from './run-reader.ts';
import type { RawFinding } from './verification.ts';

/** Records of one run. The times are those that the records state, which may be forged. */
export type ChainFault = Pick<RawFinding, 'cause' | 'recordId' | 'detail'> & SeqRange;

export interface ChainCheck {
  faults: ChainFault[];
  /** Calls in the period that a valid signature covers. */
  verified: number;
  /** The run's last records, if the only thing wrong with them is that no signature follows. */
  tail?: SeqRange & { calls: number; earliestCall: number };
}

function rangeOf(first: RecordRef, last: RecordRef): SeqRange {
  return { first: first.seq, last: last.seq, firstTime: first.time, lastTime: last.time };
}

/** Returns the segments that a later one continues and vouches for. Their records were out of order. */
function checkOrder(segments: readonly Segment[], faults: ChainFault[]): Set<Segment> {
  const byPrev = new Map(segments.map((segment) => [segment.prev, segment]));
  const vouched = new Set<Segment>();
  for (const segment of segments.toReversed()) {
    const next = byPrev.get(segment.hash);
    if (next?.first.seq !== segment.last.seq + 1) continue;
    faults.push({ cause: 'reordered', recordId: segment.last.id, ...rangeOf(segment.last, next.first) });
    if (next.lastSigned || vouched.has(next)) vouched.add(segment);
  }
  return vouched;
}

/** The next record holds another hash than that of the segment's last. */
function brokenLink({ last, lastEntry: { record, text, rewritten } }: Segment): ChainFault {
  // A log pipeline may have written the same values in another way, as Go does with `<`.
  const cause = rewritten || JSON.stringify(record) !== text ? 'rewritten' : 'changed';
  return { cause, recordId: last.id, ...rangeOf(last, last) };
}

function signedCalls({ lastSigned }: Segment): number {
  return lastSigned?.calls ?? 0;
}

/** The records of a segment after its last valid signature. */
function unsignedEnd({ first, last, lastSigned }: Segment): SeqRange {
  const range = rangeOf(lastSigned ?? first, last);
  return lastSigned ? { ...range, first: range.first + 1 } : range;
}

function refusedSignature(segment: Segment, keys: ReadonlyMap<string, KeyObject> | undefined): ChainFault {
  const { id, key = '' } = segment.refused?.record ?? {};
  return {
    cause: keys?.has(key) ? 'bad-signature' : 'unknown-key',
    detail: key,
    recordId: id,
    ...unsignedEnd(segment),
  };
}

export function checkChain(run: Run, keys: ReadonlyMap<string, KeyObject> | undefined): ChainCheck {
  const segments = [...run.segments].sort((a, b) => a.first.seq - b.first.seq || b.last.seq - a.last.seq);
  const faults: ChainFault[] = [
    ...run.unsigned.map((range) => ({ ...range, cause: segments.length ? 'changed' : 'unsigned' }) as const),
    ...run.rewritten.map((range) => ({ ...range, cause: 'rewritten' }) as const),
  ];
  const vouched = checkOrder(segments, faults);
  const starts = new Set(segments.map(({ first }) => first.seq));
  const prevs = new Set(segments.map(({ prev }) => prev));
  const check: ChainCheck = { faults, verified: 0 };
  const highest = run.present.at(-1)?.last ?? 0;
  /** The highest seq of the segments so far. */
  let reached = 0;

  function checkEnd(segment: Segment): void {
    const { last, refused, lastSigned } = segment;
    const isBroken = starts.has(last.seq + 1) && !prevs.has(segment.hash);
    if (isBroken) faults.push(brokenLink(segment));
    if (refused && !(isBroken && refused.seq === last.seq)) faults.push(refusedSignature(segment, keys));
    if (!isBroken && !refused && lastSigned?.seq !== last.seq) explainUnsignedEnd(segment);
  }

  function explainUnsignedEnd(segment: Segment): void {
    const { last } = segment;
    const end = unsignedEnd(segment);
    if (last.seq <= reached) faults.push({ cause: 'repeated', ...end });
    else if (last.seq < highest) faults.push({ cause: 'cut-off', ...end });
    else check.tail = { ...end, calls: segment.calls - signedCalls(segment), earliestCall: segment.earliestCall };
  }

  for (const segment of segments) {
    if (!vouched.has(segment)) checkEnd(segment);
    if (segment.first.seq > reached) check.verified += vouched.has(segment) ? segment.calls : signedCalls(segment);
    reached = Math.max(reached, segment.last.seq);
  }
  return check;
}

/** The seqs below a run's highest that are in none of the lists. */
export function gapsIn(...lists: (readonly SeqRange[])[]): SeqRange[] {
  const gaps: SeqRange[] = [];
  let before = { last: 0, lastTime: Number.NEGATIVE_INFINITY };
  for (const range of lists.flat().sort((a, b) => a.first - b.first)) {
    if (range.first > before.last + 1) {
      addRange(gaps, {
        first: before.last + 1,
        last: range.first - 1,
        firstTime: before.lastTime,
        lastTime: range.firstTime,
      });
    }
    if (range.last > before.last) before = range;
  }
  return gaps;
}
