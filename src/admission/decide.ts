// Turns the findings on one request into its decision.

import { LookupError } from '../kube/cluster-state.ts';
import { printable } from '../kube/format.ts';
import { type Decision, type Finding, OUTCOMES, type Refusal } from './decision.ts';
import { type Evaluation, type Mutation, NO_MUTATION } from './findings.ts';

/** Kubernetes asks for warnings of at most this length. The record has the whole text. */
const MAX_WARNING_LENGTH = 120;
const CODES = { Unauthorized: 401, Forbidden: 403, RequestEntityTooLarge: 413, Invalid: 422 };

type Causes = Evaluation['findings'];

/** What the writer is told, which may say more than the record. */
function line(finding: Finding, causes: Causes): string {
  return `${finding.rule}: ${causes.get(finding)?.violation?.message ?? finding.reason}`;
}

function warningOf(finding: Finding, causes: Causes): string {
  const paths = finding.proposed?.map(({ path }) => path.replace(/^.*\//, '').replaceAll('~1', '/'));
  const verb = finding.proposed?.every(({ after }) => after === undefined) ? 'remove' : 'add';
  // The API server drops a warning that holds a control character.
  const text = printable(
    paths
      ? `${finding.rule}: would ${verb} ${[...new Set(paths)].join(', ')}: ${finding.reason}`
      : line(finding, causes),
  );
  return text.length > MAX_WARNING_LENGTH ? `${text.slice(0, MAX_WARNING_LENGTH - 3)}...` : text;
}

function isShownAsWarning({ mode, outcome }: Finding): boolean {
  return mode !== 'audit' && outcome !== 'mutated' && outcome !== 'skipped' && outcome !== 'denied';
}

function refusalOf(causes: Causes, crashed: boolean, refusesOnFailure: () => boolean): Refusal | undefined {
  const lines = (findings: Finding[]): string => findings.map((finding) => line(finding, causes)).join('\n');
  const denials = [...causes.keys()].filter(({ outcome }) => outcome === 'denied');
  if (denials[0]) {
    const reason = causes.get(denials[0])?.violation?.reason ?? 'Forbidden';
    return { code: CODES[reason], reason, message: lines(denials) };
  }
  // A rule that is only being tried out must not refuse anything, even by failing.
  const errors = [...causes.keys()].filter(({ outcome, mode }) => outcome === 'error' && mode === 'enforce');
  if (!errors.length || !refusesOnFailure()) return undefined;
  if (crashed) return { code: 500, reason: 'InternalError', message: lines(errors) };
  return { code: 503, reason: 'ServiceUnavailable', message: `${lines(errors)}\ntry again` };
}

export function decide(causes: Causes, mutation: Mutation, refusesOnFailure: () => boolean): Decision {
  const all = [...causes.keys()];
  const crashes = all
    .filter((finding) => finding.outcome === 'error' && !(causes.get(finding)?.error instanceof LookupError))
    .map((finding) => ({ rule: finding.rule, error: causes.get(finding)?.error }));
  const refusal = refusalOf(causes, crashes.length > 0, refusesOnFailure);
  // No patch goes out with a refusal, so the record must not claim one.
  const findings = refusal ? all.filter(({ outcome }) => outcome !== 'mutated') : all;
  const { patch, changes } = refusal ? NO_MUTATION : mutation;
  return {
    outcome: OUTCOMES.find((outcome) => findings.some((finding) => finding.outcome === outcome)),
    refusal,
    warnings: findings
      .filter((each) => isShownAsWarning(each) && !(refusal && each.outcome === 'error'))
      .map((finding) => warningOf(finding, causes)),
    findings,
    patch,
    changes,
    causes,
    crashes,
  };
}
