// Answers "is this everything, as it was written?" for records from any source, in one pass.

import { hostname } from 'node:os';
import type { AuditEntry } from '../query/entry.ts';
import type { ExpiredRange } from '../query/seq-ranges.ts';
import { isoTime } from '../query/time.ts';
import { checkRun, type RunCheck } from './check-run.ts';
import type { Keyring } from './keyring.ts';
import { keyId, parsePublicKey } from './keys.ts';
import { createRunReader, type Run, type RunReader, type RunReaderOptions } from './run-reader.ts';
import {
  eventOf,
  isProcessAlive,
  periodsWithoutReplica,
  runTimeline,
  startOf,
  unregisteredPeriods,
} from './timeline.ts';
import { CAUSES, type RawFinding, type Verification } from './verification.ts';
import { describe, sentenceOf } from './wording.ts';

const DAY_MS = 86_400_000;
/** For a store whose clock is ahead of ours, or that keeps an old retention through a rollout. */
const RETENTION_SLACK_MS = 10 * 60_000;
const GRAVITY = ['altered', 'missing', 'not-sealed', 'note'];

export interface VerifyInput {
  batches: AsyncIterable<AuditEntry[]>;
  /** What a store knows besides its records. Called once they are read, since retention may run meanwhile. */
  afterwards?(): Promise<{ expired: ExpiredRange[]; findings: RawFinding[] }>;
}

export interface VerifyOptions {
  /** Without it the chain is still checked, but the answer is never yes. */
  keyring?: Keyring;
  /** The period to answer for, in milliseconds. The whole source is read all the same. */
  since?: number;
  until?: number;
  /** The retention to allow. Default: what the replicas signed. */
  retentionMs?: number;
  /** Whether a run is still running, if the source knows. */
  alive?(instance: string): boolean | undefined;
  now?: number;
}

async function readRuns(batches: VerifyInput['batches'], options: RunReaderOptions): Promise<Run[]> {
  const readers = new Map<string, RunReader>();
  for await (const batch of batches) {
    for (const entry of batch) {
      const { instance } = entry.record;
      if (!readers.has(instance)) readers.set(instance, createRunReader(instance, options));
      readers.get(instance)?.add(entry);
    }
  }
  return [...readers.values()].map((reader) => reader.finish()).sort((a, b) => startOf(a) - startOf(b));
}

/** A store could lie about its retention, so each run signs the setting. It holds until that run ends. */
function expirableBefore(runs: readonly Run[], now: number, retentionMs: number | undefined): number {
  if (retentionMs) return now - retentionMs + RETENTION_SLACK_MS;
  const sealed = runs.filter(({ rosters }) => rosters.length);
  return sealed.reduce((limit, run) => {
    const days = eventOf(run, 'start')?.retentionDays;
    const inForceUntil = run === sealed.at(-1) ? now : (run.rosters.at(-1)?.to ?? 0);
    return days ? Math.max(limit, inForceUntil - days * DAY_MS + RETENTION_SLACK_MS) : limit;
  }, -Infinity);
}

/** The findings that concern no single run's records. */
function acrossRuns(checks: ReadonlyMap<Run, RunCheck>, missing: RawFinding[]): RawFinding[] {
  const runs = [...checks.keys()];
  const endOf = (run: Run): number => checks.get(run)?.end ?? Infinity;
  const [, ...fresh] = runs.flatMap((run) => eventOf(run, 'start') ?? []).filter(({ previousRun }) => !previousRun);
  return [
    ...missing,
    ...unregisteredPeriods(runs, endOf),
    ...periodsWithoutReplica(runs, endOf, missing),
    ...fresh.map(
      ({ instance, time }): RawFinding => ({
        cause: 'new-keyring',
        instance,
        from: Date.parse(time),
        to: Date.parse(time),
      }),
    ),
  ];
}

function coverageOf(checks: ReadonlyMap<Run, RunCheck>, since: number, until: number): Verification['covers'] {
  let [first, last] = [Infinity, -Infinity];
  for (const [{ present }, { signedUntil }] of checks) {
    first = Math.min(first, present[0]?.firstTime ?? first);
    last = Math.max(last, signedUntil ?? present.at(-1)?.lastTime ?? last);
  }
  [first, last] = [Math.max(first, since), Math.min(last, until)];
  return first <= last ? { first: isoTime(first), last: isoTime(last) } : undefined;
}

function answerOf(findings: readonly RawFinding[]): Verification['answer'] {
  const states = new Set(findings.map(({ cause }) => CAUSES[cause]));
  if (states.has('altered') || states.has('missing')) return 'no';
  return states.has('not-sealed') ? 'unproven' : 'yes';
}

function missingIn(findings: readonly RawFinding[]): number {
  const gaps = findings.filter(({ cause }) => CAUSES[cause] === 'missing');
  return gaps.reduce((sum, { firstSeq = 1, lastSeq = 0 }) => sum + lastSeq - firstSeq + 1, 0);
}

export async function verifyTrail(input: VerifyInput, options: VerifyOptions = {}): Promise<Verification> {
  const { keyring, since = -Infinity, until = Infinity, now = Date.now() } = options;
  const keys = keyring && new Map(keyring.keys.map(parsePublicKey).map((key) => [keyId(key), key]));
  const runs = await readRuns(input.batches, { keys, since, until });
  const { expired = [], findings: storeFindings = [] } = (await input.afterwards?.()) ?? {};

  const timeline = runTimeline(runs, keyring);
  const limit = expirableBefore(runs, now, options.retentionMs);
  const checks = new Map(
    runs.map((run) => {
      const start = eventOf(run, 'start');
      const alive = options.alive?.(run.instance) ?? (start && isProcessAlive(start, hostname()));
      const own = expired.filter(({ instance }) => instance === run.instance);
      return [run, checkRun(run, { keys, timeline, expired: own, expirableBefore: limit, now, alive })];
    }),
  );
  const all = [storeFindings, ...[...checks.values()].map(({ findings }) => findings)].flat();
  const everything = all.concat(acrossRuns(checks, timeline.missingRuns(now)));
  if (!keys && runs.some(({ segments }) => segments.size))
    everything.push({ cause: 'no-key', from: -Infinity, to: Infinity });

  // The trail now begins where retention ends. What was missing or not sealed before that no longer counts.
  const horizon = Math.min(
    limit,
    expired.reduce((latest, { lastTime }) => Math.max(latest, lastTime + 1), -Infinity),
  );
  const current = everything.filter(({ cause, to }) => to >= horizon || CAUSES[cause] === 'altered');
  if (horizon > -Infinity) current.push({ cause: 'expired', from: -Infinity, to: horizon });
  const inPeriod = current.filter(({ from, to }) => to >= since && from < until);

  const sum = (of: (check: RunCheck, run: Run) => number): number =>
    [...checks].reduce((total, [run, check]) => total + of(check, run), 0);
  const verified = keys ? sum((check) => check.verified) : 0;
  const unverified = sum((_, run) => run.calls) - verified;
  // A forged record may claim a time in the period while the signatures around it lie outside.
  const isExplained = unverified <= sum(({ pending }) => pending) || answerOf(inPeriod) !== 'yes';
  const findings = (isExplained ? inPeriod : everything).sort(
    (a, b) => GRAVITY.indexOf(CAUSES[a.cause]) - GRAVITY.indexOf(CAUSES[b.cause]) || a.from - b.from,
  );

  const covers = coverageOf(checks, Math.max(since, horizon), until);
  const answer = answerOf(findings);
  const result = {
    answer: answer === 'yes' && !covers ? 'unproven' : answer,
    covers,
    runs: runs.length,
    records: { verified, unverified, missing: missingIn(findings) },
    findings: findings.map(describe),
  } satisfies Omit<Verification, 'sentence'>;
  return { sentence: sentenceOf(result), ...result };
}
