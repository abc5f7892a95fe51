import { OUTCOMES, type Outcome } from '../../admission/decision.ts';
import { isoTime } from './time.ts';

/** A record must pass every field, and any one value of a list. `*` is a wildcard in users, namespaces and names. */
export interface Filter {
  /** Milliseconds since 1970, inclusive. */
  since?: number;
  /** Exclusive. */
  until?: number;
  user?: string[];
  namespace?: string[];
  kind?: string[];
  name?: string[];
  rule?: string[];
  outcome?: Outcome[];
  /** Writes that one of these webhooks changed, by the API server's log. Only a store can tell. */
  webhook?: string[];
  dryRuns?: boolean;
  /** Only the period applies to events. */
  events?: boolean;
  /** With `events`: the seals too, without which an export cannot be verified. */
  seals?: boolean;
  /** Only the records that a store held when its `lastPosition()` was this. */
  upTo?: number;
}

export const TEXT_FIELDS = ['user', 'namespace', 'kind', 'name', 'rule', 'webhook'] as const;

export function parseOutcomes(text: string): Outcome[] {
  return text.split(',').map((word) => {
    const outcome = OUTCOMES.find((each) => each === word.trim());
    if (!outcome) throw new Error(`expected one of ${OUTCOMES.join(', ')}`);
    return outcome;
  });
}

export function checkPeriod({ since, until }: Filter): void {
  if (since === undefined || until === undefined || since < until) return;
  throw new Error(`the period is empty: since is ${isoTime(since)}, but until is ${isoTime(until)}`);
}

/** Whether any of the time from `first` to `last` lies in the filter's period. */
export function overlaps({ since, until }: Filter, first: string | undefined, last: string): boolean {
  if (since !== undefined && Date.parse(last) < since) return false;
  return until === undefined || first === undefined || Date.parse(first) < until;
}
