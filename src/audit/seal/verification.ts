// The result of `verifyTrail`: plain JSON, for the command and the page alike.

export type TrailFindingState = 'altered' | 'missing' | 'not-sealed' | 'note';

/** The state of each cause. Only a `note` leaves the answer yes. */
export const CAUSES = {
  changed: 'altered',
  'bad-signature': 'altered',
  reordered: 'altered',
  misfiled: 'altered',
  gap: 'missing',
  'missing-run': 'missing',
  'early-removal': 'missing',
  'no-key': 'not-sealed',
  'unknown-key': 'not-sealed',
  unsigned: 'not-sealed',
  rewritten: 'not-sealed',
  repeated: 'not-sealed',
  'cut-off': 'not-sealed',
  unfinished: 'not-sealed',
  starting: 'not-sealed',
  running: 'note',
  restored: 'note',
  expired: 'note',
  unregistered: 'note',
  'no-replica': 'note',
  'new-keyring': 'note',
} as const satisfies Record<string, TrailFindingState>;

export interface TrailFinding {
  state: TrailFindingState;
  cause: keyof typeof CAUSES;
  /** A whole sentence, which names the run and the records. */
  message: string;
  instance?: string;
  firstSeq?: number;
  lastSeq?: number;
  /** The first of those records, if the source has it. */
  recordId?: string;
  /** The period concerned, between the signatures on either side. An absent end is unknown. */
  from?: string;
  to?: string;
}

export interface Verification {
  /** `no`: something is altered or missing. `unproven`: nothing is known to be, but not all is sealed. */
  answer: 'yes' | 'no' | 'unproven';
  sentence: string;
  /** From the first record to the last signature, within the period asked for. Absent if there is no record. */
  covers?: { first: string; last: string };
  runs: number;
  /** Calls in the period. `missing` may include seals, since a record that is gone cannot say what it was. */
  records: { verified: number; unverified: number; missing: number };
  /** The gravest first. */
  findings: TrailFinding[];
}

/** A finding as the checks make it: times are milliseconds, and an unknown end is infinite. */
export interface RawFinding extends Omit<TrailFinding, 'state' | 'message' | 'from' | 'to'> {
  from: number;
  to: number;
  /** What the message needs besides: a key's id, a reason or a column. */
  detail?: string;
}
