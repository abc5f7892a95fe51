// The mutating phase of a CREATE: each rule sees the object as edited so far, and then the markers are added.

import { isFromTerraform } from '../kube/managed-fields.ts';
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
import { type Additions, additionsTo, isMarked, markersFor, withMarkers } from './markers.ts';
import type { Patched } from './patch.ts';
import { applyResult, MAX_EDITS, oursAfter } from './rule-edits.ts';

interface Progress {
  patched: Patched;
  changes: Change[];
  additions: Additions;
}

function take(run: RuleRun, rule: MutatingRule, result: MutationResult, progress: Progress): void {
  const { edits = [], reason = rule.description, provisional, evidence, images } = result;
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
    addFinding(run, { outcome: 'would-mutate', reason, evidence, images, proposed: applied.changes });
  } else {
    addFinding(run, { outcome: 'mutated', reason, evidence, images }, { provisional });
    progress.patched = applied;
    progress.changes.push(...applied.changes);
    progress.additions.set(rule, oursAfter(progress.additions.get(rule) ?? [], result));
  }
}

async function runRule(run: RuleRun, rule: MutatingRule, progress: Progress): Promise<void> {
  const { exemption, attributes } = run.evaluation;
  const { object } = progress.patched;
  const added = progress.additions.get(rule) ?? [];
  if (rule.applies?.(object, attributes, added) === false) return;
  const result: MutationResult = exemption ? { reason: exemption } : await rule.mutate(object, attributes, added);
  const { reason, evidence, images } = result;
  if (result.edits?.length || result.withdrawn?.length) take(run, rule, result, progress);
  else if (reason) addFinding(run, { outcome: 'skipped', reason, evidence, images });
  addViolations(run, result.violations ?? []);
}

function mark({ object, findings }: Evaluation, { patched, changes, additions }: Progress): Mutation {
  if (!changes.length) return NO_MUTATION;
  // Terraform would plan to remove the markers at every apply, and never drops what we add, so it needs none.
  if (isFromTerraform(object) && !isMarked(object)) return { patch: patched.patch, changes };
  const marked = withMarkers(patched, markersFor(additions));
  if (marked) return { patch: marked.patch, changes };
  // An unmarked edit could not be restored, and the next apply would fail.
  for (const finding of [...findings.keys()].filter(({ outcome }) => outcome === 'mutated')) {
    finding.outcome = 'skipped';
    finding.reason = 'its annotations are malformed, or have no room for our markers';
  }
  return NO_MUTATION;
}

/** The call that left the markers has its record. A second one that changes nothing needs none. */
function dropSkips({ findings }: Evaluation): void {
  for (const finding of findings.keys()) if (finding.outcome === 'skipped') findings.delete(finding);
}

export async function mutate(evaluation: Evaluation, rules: readonly MutatingRule[]): Promise<Mutation> {
  const { object } = evaluation;
  const progress: Progress = { patched: { object, patch: [] }, changes: [], additions: additionsTo(object, rules) };
  for (const rule of rules) {
    const run = runOf(evaluation, rule);
    if (!run) continue;
    try {
      await runRule(run, rule, progress);
    } catch (error) {
      addError(run, error);
    }
  }
  if (!progress.changes.length && isMarked(object)) dropSkips(evaluation);
  return mark(evaluation, progress);
}
