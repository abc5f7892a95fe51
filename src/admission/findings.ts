// Gathers what the rules say about one request, and applies their modes.

import { LookupError } from '../kube/cluster-state.ts';
import type { JsonObject } from '../kube/json.ts';
import type { PolicySet, RuleMode } from '../policy/compile.ts';
import type { OverrideSubject } from '../policy/overrides.ts';
import type { Attributes, Rule, Violation } from '../policy/rule.ts';
import type { Cause, Decision, Finding } from './decision.ts';

/** Keeps an answer and its record small, whatever the object holds. */
const MAX_VIOLATIONS_PER_RULE = 100;

/** One request on its way through the rules. */
export interface Evaluation {
  object: JsonObject;
  policies: PolicySet;
  attributes: Attributes;
  subject: OverrideSubject;
  exemption: string | undefined;
  findings: Map<Finding, Cause>;
}

export type Mutation = Pick<Decision, 'patch' | 'changes'>;

export const NO_MUTATION: Mutation = { patch: [], changes: [] };

/** A rule as it runs on one request. */
export interface RuleRun extends RuleMode {
  id: string;
  evaluation: Evaluation;
}

/** Returns undefined if the rule is off for this request. */
export function runOf(evaluation: Evaluation, rule: Rule): RuleRun | undefined {
  const { mode, isGiven, override } = evaluation.policies.modeFor(rule, evaluation.subject);
  return mode === 'off' ? undefined : { id: rule.id, evaluation, mode, isGiven, override };
}

export function addFinding(
  run: RuleRun,
  details: Omit<Finding, 'rule' | 'mode'> & Partial<Finding>,
  cause: Cause = {},
): void {
  const finding: Finding = { rule: run.id, mode: run.mode, ...details };
  if (run.override) finding.override = run.override;
  run.evaluation.findings.set(finding, cause);
}

export function addViolations(run: RuleRun, violations: readonly Violation[]): void {
  const shown = violations.slice(0, MAX_VIOLATIONS_PER_RULE);
  const rest = violations.slice(MAX_VIOLATIONS_PER_RULE);
  const worst =
    rest.find((each) => findingOf(run, each).outcome === 'denied') ??
    rest.find(({ severity }) => severity === 'deny') ??
    rest[0];
  if (worst) shown.push({ ...worst, message: `and ${rest.length} more findings`, recorded: undefined });
  for (const violation of shown) {
    addFinding(run, findingOf(run, violation), { violation });
  }
}

function findingOf(run: RuleRun, violation: Violation): Pick<Finding, 'mode' | 'outcome' | 'reason'> {
  const mode = (!run.isGiven && violation.mode) || run.mode;
  const denial = mode === 'enforce' ? 'denied' : 'would-deny';
  return {
    mode,
    outcome: violation.severity === 'warn' ? 'warned' : denial,
    reason: violation.recorded ?? violation.message,
  };
}

export function addError(run: RuleRun, error: unknown): void {
  const reason = error instanceof LookupError ? error.message : "an internal error, which the webhook's log describes";
  addFinding(run, { outcome: 'error', reason }, { error });
}
