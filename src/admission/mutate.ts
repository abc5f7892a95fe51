// The mutating phase of a CREATE: each rule sees the object as edited so far, and then the markers are added.

import type { Mode, MutatingRule, MutationResult } from '../policy/rule.ts';
import type { Change } from './decision.ts';
import { addError, addFinding, addViolations, type Evaluation, type Mutation, NO_MUTATION } from './findings.ts';
import { type Additions, additionsTo, markersFor, withMarkers } from './markers.ts';
import type { Patched } from './patch.ts';
import { applyResult, MAX_EDITS } from './rule-edits.ts';

interface Progress {
  patched: Patched;
  changes: Change[];
  additions: Additions;
}

function take(
  evaluation: Evaluation,
  progress: Progress,
  [rule, mode]: [MutatingRule, Mode],
  result: MutationResult,
): void {
  const { edits = [], reason = rule.description } = result;
  const finding = { rule: rule.id, mode };
  if (edits.length > MAX_EDITS) {
    addFinding(evaluation, {
      ...finding,
      outcome: 'warned',
      reason: `nothing added: it needs over ${MAX_EDITS} edits`,
    });
    return;
  }
  const applied = applyResult(progress.patched, rule, result);
  if (!applied) {
    const cause = 'a field on its path has the wrong type, which is for the API server to refuse';
    addFinding(evaluation, { ...finding, outcome: 'skipped', reason: cause });
  } else if (mode !== 'enforce') {
    addFinding(evaluation, { ...finding, outcome: 'would-mutate', reason, proposed: applied.changes });
  } else {
    addFinding(evaluation, { ...finding, outcome: 'mutated', reason }, { provisional: result.provisional });
    progress.patched = applied;
    progress.changes.push(...applied.changes);
    progress.additions.get(rule)?.push(...edits);
  }
}

function mark({ findings }: Evaluation, { patched, changes, additions }: Progress): Mutation {
  if (!changes.length) return NO_MUTATION;
  const marked = withMarkers(patched, markersFor(additions));
  if (marked) return { patch: marked.patch, changes };
  // An unmarked edit could not be restored, and the next apply would fail.
  for (const finding of [...findings.keys()].filter(({ outcome }) => outcome === 'mutated')) {
    finding.outcome = 'skipped';
    finding.reason = 'its annotations are malformed, or have no room for our markers';
  }
  return NO_MUTATION;
}

export async function mutate(evaluation: Evaluation, rules: readonly MutatingRule[]): Promise<Mutation> {
  const { object, policies, attributes, exemption } = evaluation;
  // When the API server calls again after another webhook's change, the first call's markers must stay.
  const progress: Progress = { patched: { object, patch: [] }, changes: [], additions: additionsTo(object, rules) };
  for (const rule of rules) {
    const mode = policies.modeOf(rule);
    if (mode === 'off') continue;
    try {
      const result = exemption ? { reason: exemption } : await rule.mutate(progress.patched.object, attributes);
      if (result.edits?.length) take(evaluation, progress, [rule, mode], result);
      else if (result.reason)
        addFinding(evaluation, { rule: rule.id, mode, outcome: 'skipped', reason: result.reason });
      addViolations(evaluation, rule, mode, result.violations ?? []);
    } catch (error) {
      addError(evaluation, rule, mode, error);
    }
  }
  return mark(evaluation, progress);
}
