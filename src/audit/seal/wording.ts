// The words of a verification.

import { isoTime, shortTime } from '../query/time.ts';
import { CAUSES, type RawFinding, type TrailFinding, type Verification } from './verification.ts';

function count(number: number, noun: string): string {
  return `${number.toLocaleString('en-US')} ${noun}${number === 1 ? '' : 's'}`;
}

function at(time: number): string {
  return shortTime(isoTime(time));
}

function during({ from, to }: RawFinding): string {
  if (from === -Infinity) return to === Infinity ? 'at an unknown time' : `before ${at(to)}`;
  return to === Infinity ? `since ${at(from)}` : `from ${at(from)} to ${at(to)}`;
}

/** Such as "Records 4 to 9 of pod/1a2b were". */
function subject({ instance, firstSeq, lastSeq }: RawFinding, one: string, many: string): string {
  return firstSeq === lastSeq
    ? `Record ${firstSeq} of ${instance} ${one}`
    : `Records ${firstSeq} to ${lastSeq} of ${instance} ${many}`;
}

function lastSeconds(finding: RawFinding): string {
  return finding.firstSeq === undefined ? '' : ` ${subject(finding, 'is', 'are')} not sealed.`;
}

const MESSAGES: Record<RawFinding['cause'], (finding: RawFinding) => string> = {
  changed: (it) => `${subject(it, 'was', 'were')} changed after being written.`,
  'bad-signature': (it) =>
    `${subject(it, 'does', 'do')} not match the signature that follows: something there was changed.`,
  reordered: (it) =>
    `${subject(it, 'is', 'are')} out of order. If a log pipeline did that, import the log and verify the store.`,
  misfiled: (it) => `${subject(it, 'is', 'are')} stored with a wrong ${it.detail}, which misleads queries.`,
  gap: (it) => `${subject(it, 'is', 'are')} missing, ${during(it)}.`,
  'missing-run': (it) => `Every record of the run ${it.instance} is missing, ${during(it)}.`,
  'early-removal': (it) =>
    `${subject(it, 'is', 'are')} marked as expired, but no retention that a replica signed allows that, ${during(it)}.`,
  'no-key': () =>
    'No public key was given, so no signature was checked. Pass --key with the output of "usher audit key".',
  'unknown-key': (it) =>
    `${subject(it, 'is', 'are')} signed with the key ${it.detail}, which is not among those given: it is forged, or newer than your copy.`,
  unsigned: (it) =>
    `${subject(it, 'has', 'have')} no seal, as when written by 0.1.0 or without --audit-key, ${during(it)}.`,
  rewritten: (it) =>
    `${subject(it, 'was', 'were')} rewritten as other JSON, as some log pipelines do, and cannot be checked.`,
  repeated: (it) => `${subject(it, 'appears', 'appear')} twice, and no signature covers the second copy.`,
  'cut-off': (it) => `${subject(it, 'is', 'are')} cut off from the next signature, and cannot be checked.`,
  unfinished: (it) =>
    `The run ${it.instance} ends at record ${it.lastSeq} with no signed stop: it was killed, or its end was removed or has not arrived. Records may be missing ${during(it)}.${lastSeconds(it)}`,
  starting: (it) => `The run ${it.instance} started moments ago, and none of its records is here yet.`,
  running: (it) => `The run ${it.instance} is still running, and is sealed up to ${at(it.from)}.${lastSeconds(it)}`,
  restored: (it) =>
    `Records of ${it.instance} were spelt in another way or given more fields, as by a log pipeline. They were checked as "usher audit" shows them.`,
  expired: (it) => `Retention removed records from before ${at(it.to)}.`,
  unregistered: (it) =>
    `The API server did not call the webhook ${during(it)}, so writes then have no record: ${it.detail}.`,
  'no-replica': (it) => `No replica ran ${during(it)}, so writes then have no record.`,
  'new-keyring': (it) =>
    `The run ${it.instance} began a new keyring at ${at(it.from)}, so a run that is missing just before it would not show.`,
};

export function describe(finding: RawFinding): TrailFinding {
  const { from, to, detail, ...rest } = finding;
  const [first, last] = [from, to].map((time) => (Number.isFinite(time) ? isoTime(time) : undefined));
  return { state: CAUSES[finding.cause], ...rest, message: MESSAGES[finding.cause](finding), from: first, to: last };
}

/** Why the answer is unproven, by the first of these causes that a finding has. */
const DOUBTS: Partial<Record<RawFinding['cause'], string>> = {
  'no-key': 'no public key was given to check the signatures with',
  'unknown-key': 'some records are signed with a key that you did not give',
  unsigned: 'some records were written without a seal',
  rewritten: 'some records were rewritten as other JSON',
  unfinished: 'a run ended without signing its last seconds',
  starting: 'a run has only just started',
};

export function sentenceOf({ answer, covers, records, findings }: Omit<Verification, 'sentence'>): string {
  const has = (cause: string): boolean => findings.some((finding) => finding.cause === cause);
  if (answer === 'no') {
    const places = (state: string): number => findings.filter((finding) => finding.state === state).length;
    const faults = ['altered', 'missing'].filter(places).map((state) => `${state} in ${count(places(state), 'place')}`);
    return `No: records are ${faults.join(' and ')}.`;
  }
  if (!covers) return 'Not proven: there are no records for this period.';
  if (answer === 'unproven') {
    const [, doubt = 'some records are not sealed'] = Object.entries(DOUBTS).find(([cause]) => has(cause)) ?? [];
    return `Not proven: ${doubt} (${count(records.verified, 'call')} verified, ${records.unverified.toLocaleString('en-US')} not).`;
  }
  const unseen =
    has('unregistered') || has('no-replica') ? ', though for part of that time the webhook was not called' : '';
  const recent = records.unverified ? ` (and ${records.unverified.toLocaleString('en-US')} more, not sealed yet)` : '';
  const period = `from ${shortTime(covers.first)} to ${shortTime(covers.last)}`;
  return `Yes: the trail is complete and unaltered ${period}, with ${count(records.verified, 'call')}${recent}${unseen}.`;
}
