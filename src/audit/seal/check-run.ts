// Judges one run: its chain, its gaps, what retention removed from it, and how it ended.

import type { KeyObject } from 'node:crypto';
import type { SeqRange } from '../query/seq-ranges.ts';
import { HEARTBEAT_MS } from './chain.ts';
import { type ChainFault, checkChain, gapsIn } from './check-chain.ts';
import type { RecordRef, Run } from './run-reader.ts';
import { eventOf, type RunTimeline, startOf } from './timeline.ts';
import type { RawFinding } from './verification.ts';

/** For a record to reach the store, and for clocks that differ. */
const DELIVERY_MS = 30_000;

export interface RunCheckOptions {
  keys?: ReadonlyMap<string, KeyObject>;
  timeline: RunTimeline;
  /** What the store says that retention removed from this run. */
  expired: readonly SeqRange[];
  /** Retention may have removed the records before this time. */
  expirableBefore: number;
  now: number;
  /** Undefined if the source cannot tell. */
  alive: boolean | undefined;
}

export interface RunCheck {
  findings: RawFinding[];
  verified: number;
  /** Calls that a running replica has yet to sign. */
  pending: number;
  /** The time of the last valid signature. */
  signedUntil?: number;
  /** When the run ended, at the latest. */
  end: number;
}

/** Joins neighbours with the same cause, so that a thousand changed records in a row are one finding. */
function joined(faults: readonly ChainFault[]): ChainFault[] {
  const all: ChainFault[] = [];
  const open = new Map<string, ChainFault>();
  for (const fault of faults.toSorted((a, b) => a.first - b.first)) {
    const before = open.get(fault.cause);
    if (before && fault.first <= before.last + 1) {
      before.last = Math.max(before.last, fault.last);
      before.lastTime = Math.max(before.lastTime, fault.lastTime);
    } else open.set(fault.cause, all[all.push({ ...fault }) - 1] as ChainFault);
  }
  return all;
}

/** The index of the first of these signed records whose seq is above `seq`. */
function indexAfter(signed: readonly RecordRef[], seq: number): number {
  let [low, high] = [0, signed.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((signed[middle] as RecordRef).seq > seq) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The ranges that are marked as expired, though the next signature shows that they were too new for that. */
function earlyRemovals(signed: readonly RecordRef[], { expired, expirableBefore }: RunCheckOptions): ChainFault[] {
  return expired.flatMap((range) => {
    // Where no signature follows, the finding about the run's end covers the range.
    const witness = signed[indexAfter(signed, range.last)];
    return witness && witness.time > expirableBefore ? [{ ...range, cause: 'early-removal' as const }] : [];
  });
}

/** A run with no signed stop is running only if its last signature is recent, and nothing shows that it has ended. */
function isRunning(signedUntil: number | undefined, end: number, { now, alive }: RunCheckOptions): boolean {
  return signedUntil !== undefined && now - signedUntil < HEARTBEAT_MS + DELIVERY_MS && (alive ?? end === Infinity);
}

export function checkRun(run: Run, options: RunCheckOptions): RunCheck {
  const { keys, timeline, expired } = options;
  const { instance, present } = run;
  const { faults, verified, tail } = checkChain(run, keys);
  const signed = [...run.segments]
    .flatMap(({ firstSigned, lastSigned }) => (firstSigned && lastSigned ? [firstSigned, lastSigned] : []))
    .sort((a, b) => a.seq - b.seq);
  const signedUntil = signed.at(-1)?.time;
  const { last: lastSeq, lastTime } = present.at(-1) as SeqRange;
  const isFinished = !run.segments.size || (eventOf(run, 'stop') !== undefined && !tail);
  const end = isFinished ? lastTime : timeline.endOf(instance, signedUntil ?? lastTime);

  /** Only signed times can be trusted, so a finding's period runs from the signature before it to the one after. */
  function finding({ first, last, firstTime, lastTime, ...rest }: ChainFault): RawFinding {
    const from = Math.min(firstTime, signed[indexAfter(signed, first - 1) - 1]?.time ?? firstTime);
    const to = Math.max(lastTime, signed[indexAfter(signed, last)]?.time ?? end);
    return { ...rest, instance, firstSeq: first, lastSeq: last, from, to };
  }

  const gaps = gapsIn(present, expired).map((gap): ChainFault => ({ cause: 'gap', ...gap }));
  const findings = joined([...faults, ...gaps, ...earlyRemovals(signed, options)]).map(finding);
  if (run.isRestored) findings.push({ cause: 'restored', instance, from: startOf(run), to: end });
  const check = { findings, verified, pending: 0, signedUntil, end };
  if (isFinished) return check;

  const ending = { instance, firstSeq: tail?.first, lastSeq, from: signedUntil ?? startOf(run) };
  // Anyone can append to a chain, so an unsigned call must not pass for one of the time that is sealed.
  const isBackdated = tail && tail.earliestCall < ending.from - DELIVERY_MS;
  if (!isBackdated && isRunning(signedUntil, end, options)) {
    findings.push({ cause: 'running', ...ending, to: Infinity });
    return { ...check, pending: tail?.calls ?? 0, end: Infinity };
  }
  findings.push({ cause: 'unfinished', ...ending, to: end });
  return check;
}
