// Gathers what the rules said about one request, applies their modes, and makes the decision.

import { LookupError } from '../kube/cluster-state.ts';
import type { JsonObject } from '../kube/json.ts';
import type { PolicySet } from '../policy/compile.ts';
import type { Attributes, Mode, Rule, Violation } from '../policy/rule.ts';
import { type Cause, type Decision, type Finding, OUTCOMES, type Refusal } from './decision.ts';

/** Keeps an answer and its record small, whatever the object holds. */
const MAX_VIOLATIONS_PER_RULE = 100;
/** Kubernetes asks for warnings of at most this length. The record has the whole text. */
const MAX_WARNING_LENGTH = 120;

/** One request on its way through the rules. */
export interface Evaluation {
  object: JsonObject;
  policies: PolicySet;
  attributes: Attributes;
  exemption: string | undefined;
  findings: Map<Finding, Cause>;
}

export type Mutation = Pick<Decision, 'patch' | 'changes'>;

export const NO_MUTATION: Mutation = { patch: [], changes: [] };

export function addFinding({ findings }: Evaluation, finding: Finding, cause: Cause = {}): void {
  findings.set(finding, cause);
}

export function addViolations(evaluation: Evaluation, rule: Rule, mode: Mode, violations: readonly Violation[]): void {
  const shown = violations.slice(0, MAX_VIOLATIONS_PER_RULE);
  const rest = violations.slice(MAX_VIOLATIONS_PER_RULE);
  const worst = rest.find(({ severity }) => severity === 'deny') ?? rest[0];
  if (worst) shown.push({ ...worst, message: `and ${rest.length} more findings` });
  for (const violation of shown) {
    const outcome = violation.severity === 'warn' ? 'warned' : mode === 'enforce' ? 'denied' : 'would-deny';
    addFinding(evaluation, { rule: rule.id, mode, outcome, reason: violation.message }, { violation });
  }
}

export function addError(evaluation: Evaluation, rule: Rule, mode: Mode, error: unknown): void {
  const reason = error instanceof LookupError ? error.message : "an internal error, which the webhook's log describes";
  addFinding(evaluation, { rule: rule.id, mode, outcome: 'error', reason }, { error });
}

function line({ rule, reason }: Finding): string {
  return `${rule}: ${reason}`;
}

function warningOf(finding: Finding): string {
  const paths = finding.proposed?.map(({ path }) => path.replace(/^.*\//, '').replaceAll('~1', '/'));
  const text = paths
    ? `${finding.rule}: would add ${[...new Set(paths)].join(', ')}: ${finding.reason}`
    : line(finding);
  return text.length > MAX_WARNING_LENGTH ? `${text.slice(0, MAX_WARNING_LENGTH - 3)}...` : text;
}

function isShownAsWarning({ mode, outcome }: Finding): boolean {
  return mode !== 'audit' && outcome !== 'mutated' && outcome !== 'skipped' && outcome !== 'denied';
}

function refusalOf(findings: Finding[], crashed: boolean, refusesOnFailure: () => boolean): Refusal | undefined {
  const denials = findings.filter(({ outcome }) => outcome === 'denied');
  if (denials.length) return { code: 403, reason: 'Forbidden', message: denials.map(line).join('\n') };
  // A rule that is only being tried out must not refuse anything, even by failing.
  const errors = findings.filter(({ outcome, mode }) => outcome === 'error' && mode === 'enforce');
  if (!errors.length || !refusesOnFailure()) return undefined;
  const message = errors.map(line).join('\n');
  if (crashed) return { code: 500, reason: 'InternalError', message };
  return { code: 503, reason: 'ServiceUnavailable', message: `${message}\ntry again` };
}

export function decide(causes: Evaluation['findings'], mutation: Mutation, refusesOnFailure: () => boolean): Decision {
  const all = [...causes.keys()];
  const crashes = all
    .filter((finding) => finding.outcome === 'error' && !(causes.get(finding)?.error instanceof LookupError))
    .map((finding) => ({ rule: finding.rule, error: causes.get(finding)?.error }));
  const refusal = refusalOf(all, crashes.length > 0, refusesOnFailure);
  // No patch goes out with a refusal, so the record must not claim one.
  const findings = refusal ? all.filter(({ outcome }) => outcome !== 'mutated') : all;
  const { patch, changes } = refusal ? NO_MUTATION : mutation;
  return {
    outcome: OUTCOMES.find((outcome) => findings.some((finding) => finding.outcome === outcome)),
    refusal,
    warnings: findings
      .filter((each) => isShownAsWarning(each) && !(refusal && each.outcome === 'error'))
      .map(warningOf),
    findings,
    patch,
    changes,
    causes,
    crashes,
  };
}
