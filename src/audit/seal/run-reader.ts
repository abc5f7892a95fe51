// Follows one run's chain as its records arrive, in any order. Memory grows with the breaks, not with the records.

import type { KeyObject } from 'node:crypto';
import type { AuditEntry } from '../query/entry.ts';
import { addRange, type SeqRange } from '../query/seq-ranges.ts';
import type { EventRecord, SealRecord } from '../record.ts';
import { hashOf, hasSealedForm, isSignedBy } from './chain.ts';

/** A signature vouches for all before it, so of this many in a row only the last is checked. Each check takes 0.1 ms. */
const SIGNATURES_PER_CHECK = 64;

export interface RecordRef {
  seq: number;
  time: number;
  id: string;
}

interface SignedLine extends RecordRef {
  record: EventRecord | SealRecord;
  text: string;
  /** The segment's count of calls up to here. */
  calls: number;
}

/** Records in which each holds the hash of the one before. */
export interface Segment {
  first: RecordRef;
  /** The hash that the first record holds. */
  prev: string;
  last: RecordRef;
  lastEntry: AuditEntry;
  hash: string;
  calls: number;
  /** The earliest time that a call since the last event claims. */
  earliestCall: number;
  unchecked: SignedLine[];
  /** The first and last events that a valid signature covers. */
  firstSigned?: RecordRef;
  lastSigned?: SignedLine;
  /** The first signature after `lastSigned` that failed. */
  refused?: SignedLine;
}

/** A period in which a run's signed records all list the same runs. */
export interface Roster {
  from: number;
  to: number;
  runs: string[];
}

export interface Run {
  instance: string;
  /** Every seq that the source has. */
  present: SeqRange[];
  /** Records that were written without a key, and sealed ones that are no longer in their sealed form. */
  unsigned: SeqRange[];
  rewritten: SeqRange[];
  /** Whether the reader had to turn any record back from a log pipeline's JSON into ours. */
  isRestored?: true;
  segments: Set<Segment>;
  /** Events that a valid signature covers, by seq, without the seals. */
  events: Map<number, EventRecord>;
  rosters: Roster[];
  /** Calls in the period asked for, each counted once. */
  calls: number;
}

export interface RunReaderOptions {
  /** By id. Without keys every signature passes, so that breaks in the chain are still found. */
  keys?: ReadonlyMap<string, KeyObject>;
  since: number;
  until: number;
}

export interface RunReader {
  add(entry: AuditEntry): void;
  finish(): Run;
}

function noteSigned({ events, rosters }: Run, { record, time }: SignedLine): void {
  if (record.event !== 'seal') events.set(record.seq, record);
  const { runs = [] } = record;
  const roster = rosters.at(-1);
  if (roster && time >= roster.to && roster.runs.join() === runs.join()) roster.to = time;
  else rosters.push({ from: time, to: time, runs });
}

export function createRunReader(instance: string, { keys, since, until }: RunReaderOptions): RunReader {
  const run: Run = {
    instance,
    present: [],
    unsigned: [],
    rewritten: [],
    segments: new Set(),
    events: new Map(),
    rosters: [],
    calls: 0,
  };
  let current: Segment | undefined;
  /** The other segments, by the hash of their last record. */
  const parked = new Map<string, Segment>();

  function isValid({ text, record: { key = '', signature = '' } }: SignedLine): boolean {
    const publicKey = keys?.get(key);
    return publicKey ? isSignedBy(text, signature, publicKey) : !keys;
  }

  function checkSignatures(segment: Segment): void {
    const covered = segment.unchecked.splice(0, segment.unchecked.findLastIndex(isValid) + 1);
    for (const line of covered) noteSigned(run, line);
    if (covered.length) {
      segment.firstSigned ??= covered[0];
      [segment.lastSigned, segment.refused] = [covered.at(-1), undefined];
    }
    segment.refused ??= segment.unchecked[0];
    // A later signature may yet cover the other events.
    segment.unchecked = segment.unchecked
      .filter(({ record }) => record.event !== 'seal')
      .slice(0, SIGNATURES_PER_CHECK / 2);
  }

  function segmentFor(entry: AuditEntry, ref: RecordRef, prev: string): Segment {
    if (current?.hash === prev && current.last.seq === ref.seq - 1) return current;
    if (current) parked.set(current.hash, current);
    const resumed = parked.get(prev);
    if (resumed?.last.seq === ref.seq - 1) {
      parked.delete(prev);
      return resumed;
    }
    const segment = {
      first: ref,
      prev,
      last: ref,
      lastEntry: entry,
      hash: '',
      calls: 0,
      earliestCall: Infinity,
      unchecked: [],
    };
    run.segments.add(segment);
    return segment;
  }

  /** Overlapping logs repeat records. Two segments that end in the same hash are copies, and the longer stays. */
  function mergeCopies(segment: Segment): Segment {
    const other = parked.size ? parked.get(segment.hash) : undefined;
    if (!other) return segment;
    parked.delete(segment.hash);
    const [kept, dropped] = other.first.seq <= segment.first.seq ? [other, segment] : [segment, other];
    run.segments.delete(dropped);
    return kept;
  }

  function link(entry: AuditEntry, ref: RecordRef, isCounted: boolean): void {
    const { record, text } = entry;
    const hash = hashOf(text);
    if (hash === current?.hash) return;
    const segment = segmentFor(entry, ref, record.prev ?? '');
    run.isRestored ??= entry.rewritten;
    segment.last = ref;
    segment.lastEntry = entry;
    segment.hash = hash;
    segment.earliestCall = Math.min(segment.earliestCall, ref.time);
    if (isCounted) segment.calls++;
    if ('event' in record) {
      segment.earliestCall = Infinity;
      const count = segment.unchecked.push({ ...ref, record, text, calls: segment.calls });
      if (count >= SIGNATURES_PER_CHECK || record.event === 'stop') checkSignatures(segment);
    }
    current = mergeCopies(segment);
  }

  return {
    add(entry) {
      const { record, text } = entry;
      const { seq, id, prev } = record;
      const time = Date.parse(record.time);
      const range = { first: seq, last: seq, firstTime: time, lastTime: time };
      const isCounted = !('event' in record) && time >= since && time < until;
      if (addRange(run.present, range) && isCounted) run.calls++;
      if (prev === undefined) addRange(run.unsigned, range);
      else if (hasSealedForm(text, record)) link(entry, { seq, time, id }, isCounted);
      else addRange(run.rewritten, range);
    },
    finish() {
      for (const segment of run.segments) checkSignatures(segment);
      return run;
    },
  };
}
