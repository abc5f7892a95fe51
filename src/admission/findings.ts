// Gathers what the rules said about one request, applies their modes, and makes the decision.

import { LookupError } from '../kube/cluster-state.ts';
import type { Mode, Problem, Rule } from '../policy/rule.ts';
import { type Change, type Decision, type Finding, OUTCOMES, type PatchOperation, type Refusal } from './decision.ts';

/** Keeps an answer and its record small, whatever the object holds. */
const MAX_PROBLEMS_PER_RULE = 100;
/** Kubernetes asks for warnings of at most this length. The record has the whole text. */
const MAX_WARNING_LENGTH = 120;

export interface Verdict {
  findings: Finding[];
  crashes: Decision['crashes'];
}

export interface Mutation {
  patch: readonly PatchOperation[];
  changes: readonly Change[];
}

export const NO_MUTATION: Mutation = { patch: [], changes: [] };

export function addSkip({ findings }: Verdict, rule: Rule, mode: Mode, reason: string): void {
  findings.push({ rule: rule.id, mode, outcome: 'skipped', reason });
}

export function addProblems({ findings }: Verdict, rule: Rule, mode: Mode, problems: readonly Problem[]): void {
  const denial = mode === 'enforce' ? 'denied' : 'would-deny';
  const add = ({ severity, message }: Problem): void => {
    findings.push({ rule: rule.id, mode, outcome: severity === 'deny' ? denial : 'warned', reason: message });
  };
  problems.slice(0, MAX_PROBLEMS_PER_RULE).forEach(add);
  const rest = problems.slice(MAX_PROBLEMS_PER_RULE);
  if (!rest.length) return;
  const severity = rest.some((problem) => problem.severity === 'deny') ? 'deny' : 'warn';
  add({ severity, message: `and ${rest.length} more findings` });
}

export function addError({ findings, crashes }: Verdict, rule: Rule, mode: Mode, error: unknown): void {
  const expected = error instanceof LookupError;
  if (!expected) crashes.push({ rule: rule.id, error });
  const reason = expected ? error.message : "an internal error, which the webhook's log describes";
  findings.push({ rule: rule.id, mode, outcome: 'error', reason });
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

function refusalOf({ findings, crashes }: Verdict, refusesOnFailure: () => boolean): Refusal | undefined {
  const denials = findings.filter(({ outcome }) => outcome === 'denied');
  if (denials.length) return { code: 403, reason: 'Forbidden', message: denials.map(line).join('\n') };
  // A rule that is only being tried out must not refuse anything, even by failing.
  const errors = findings.filter(({ outcome, mode }) => outcome === 'error' && mode === 'enforce');
  if (!errors.length || !refusesOnFailure()) return undefined;
  const message = errors.map(line).join('\n');
  if (crashes.length) return { code: 500, reason: 'InternalError', message };
  return { code: 503, reason: 'ServiceUnavailable', message: `${message}\ntry again` };
}

export function decide(verdict: Verdict, mutation: Mutation, refusesOnFailure: () => boolean): Decision {
  const refusal = refusalOf(verdict, refusesOnFailure);
  // No patch goes out with a refusal, so the record must not claim one.
  const findings = refusal ? verdict.findings.filter(({ outcome }) => outcome !== 'mutated') : verdict.findings;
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
    crashes: verdict.crashes,
  };
}
