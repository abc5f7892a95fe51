// The mutating phase of a CREATE: each rule sees the object as edited so far, and then the markers are added.

import type { MutatingRule, MutationResult } from '../policy/rule.ts';
import type { Change } from './decision.ts';
import {
  addError,
  addFinding,
  addViolations,
  type Evaluation,
  type Mutation,
  NO_MUTATION,
  type RuleRun,
  runOf,
} from './findings.ts';
import { type Additions, additionsTo, markersFor, withMarkers } from './markers.ts';
import type { Patched } from './patch.ts';
import { applyResult, MAX_EDITS } from './rule-edits.ts';

interface Progress {
  patched: Patched;
  changes: Change[];
  additions: Additions;
}

function take(run: RuleRun, rule: MutatingRule, result: MutationResult, progress: Progress): void {
  const { edits = [], reason = rule.description, provisional } = result;
  if (edits.length > MAX_EDITS) {
    addFinding(run, { outcome: 'warned', reason: `nothing added: it needs over ${MAX_EDITS} edits` });
    return;
  }
  const applied = applyResult(progress.patched, rule, result);
  if (!applied) {
    addFinding(run, {
      outcome: 'skipped',
      reason: 'a field on its path has the wrong type, which is for the API server to refuse',
    });
  } else if (run.mode !== 'enforce') {
    addFinding(run, { outcome: 'would-mutate', reason, proposed: applied.changes });
  } else {
    addFinding(run, { outcome: 'mutated', reason }, { provisional });
    progress.patched = applied;
    progress.changes.push(...applied.changes);
    progress.additions.get(rule)?.push(...edits);
  }
}

async function runRule(run: RuleRun, rule: MutatingRule, progress: Progress): Promise<void> {
  const { exemption, attributes } = run.evaluation;
  const result = exemption ? { reason: exemption } : await rule.mutate(progress.patched.object, attributes);
  if (result.edits?.length) take(run, rule, result, progress);
  else if (result.reason) addFinding(run, { outcome: 'skipped', reason: result.reason });
  addViolations(run, result.violations ?? []);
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
  const { object, attributes } = evaluation;
  // When the API server calls again after another webhook's change, the first call's markers must stay.
  const progress: Progress = { patched: { object, patch: [] }, changes: [], additions: additionsTo(object, rules) };
  for (const rule of rules) {
    const run = runOf(evaluation, rule);
    if (!run || rule.applies?.(progress.patched.object, attributes) === false) continue;
    try {
      await runRule(run, rule, progress);
    } catch (error) {
      addError(run, error);
    }
  }
  return mark(evaluation, progress);
}
