import { type Finding, OUTCOMES, type Outcome } from '../../admission/decision.ts';
import type { AdmissionRecord } from '../record.ts';
import { type AuditEntry, isCall } from './entry.ts';
import type { Filter } from './filter.ts';
import { kindMatcher, patternMatcher } from './patterns.ts';

export type RuleOutcome = Pick<Finding, 'rule' | 'outcome'>;

/** All that filters and counts look at, but for time and name. A record is its own facet. */
export interface Facet {
  kind: string;
  /** Absent in the records of 0.1.0. */
  group?: string;
  namespace?: string;
  user: { username: string };
  dryRun: boolean;
  outcome: Outcome;
  findings: readonly RuleOutcome[];
}

export function distinctOutcomes(findings: readonly RuleOutcome[]): readonly RuleOutcome[] {
  if (findings.length < 2) return findings;
  return [...new Map(findings.map((finding) => [`${finding.outcome} ${finding.rule}`, finding])).values()];
}

export function facetOf({ kind, group, namespace, user, dryRun, outcome, findings }: AdmissionRecord): Facet {
  const outcomes = distinctOutcomes(findings).map((finding) => ({ rule: finding.rule, outcome: finding.outcome }));
  return { kind, group, namespace, user: { username: user.username }, dryRun, outcome, findings: outcomes };
}

export function objectName({ name, generateName }: AdmissionRecord): string {
  return name ?? generateName ?? '';
}

function among<T>(wanted: readonly T[] | undefined, value: T): boolean {
  return !wanted || wanted.includes(value);
}

export function findingMatches({ rule, outcome }: Filter, finding: RuleOutcome): boolean {
  return among(rule, finding.rule) && among(outcome, finding.outcome);
}

/**
 * The outcomes under which the filter finds a record, gravest first. One rule's change must not hide what another would
 * have done, so each finding's own outcome counts too.
 */
export function outcomesUnder(filter: Filter, { outcome, findings }: Facet): Outcome[] {
  const { rule } = filter;
  const found = (wanted: Outcome): boolean =>
    (!rule && outcome === wanted) ||
    findings.some((each) => each.outcome === wanted && (rule ? rule.includes(each.rule) : wanted !== 'skipped'));
  return OUTCOMES.filter((each) => among(filter.outcome, each) && found(each));
}

export function facetMatcher(filter: Filter): (facet: Facet) => boolean {
  const { rule, outcome, dryRuns = false } = filter;
  const [user, namespace, kind] = [
    patternMatcher(filter.user),
    patternMatcher(filter.namespace),
    kindMatcher(filter.kind),
  ];
  return (facet) =>
    (dryRuns || !facet.dryRun) &&
    user(facet.user.username) &&
    namespace(facet.namespace ?? '') &&
    kind(facet.kind, facet.group) &&
    (!(rule || outcome) || outcomesUnder(filter, facet).length > 0);
}

export function entryMatcher(filter: Filter): (entry: AuditEntry) => boolean {
  const matches = facetMatcher(filter);
  const name = patternMatcher(filter.name);
  // Every record spells its time alike, so the texts compare as the times do.
  const [since = '', until = '~'] = [filter.since, filter.until].map((time) =>
    time === undefined ? undefined : new Date(time).toISOString(),
  );
  return ({ record }) =>
    record.time >= since &&
    record.time < until &&
    (isCall(record)
      ? matches(record) && name(objectName(record))
      : filter.events === true && (record.event !== 'seal' || filter.seals === true));
}
