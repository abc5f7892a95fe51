// The mutating phase of an UPDATE. Re-applying a manifest can drop what we once added, which an immutable
// template would refuse. So it is put back from the stored object, whatever today's modes and exemptions are.

import { isDeepStrictEqual } from 'node:util';
import { at, type JsonObject } from '../kube/json.ts';
import type { Edit, MutatingRule, MutationResult, Update } from '../policy/rule.ts';
import type { Change } from './decision.ts';
import { addError, addFinding, type Evaluation, type Mutation, NO_MUTATION, type RuleRun } from './findings.ts';
import { additionsTo, findEdits, isMarked, markersFor, markersOn, withMarkers } from './markers.ts';
import type { Patched } from './patch.ts';
import { applyResult, isUnset, oursAfter } from './rule-edits.ts';

/** Stands in for a rule's id in the record of an update that got back only its markers. */
const MARKERS = 'markers';

function enforced(evaluation: Evaluation, id: string): RuleRun {
  return { id, evaluation, mode: 'enforce', isGiven: true };
}

/** Returns what to put back, and the earlier edits that are ours from now on. */
async function resultOf(evaluation: Evaluation, rule: MutatingRule, update: Update): Promise<[MutationResult, Edit[]]> {
  const { object, added, kept, lostMarkers } = update;
  const unmoved = kept.length === added.length ? kept : added;
  try {
    const result = await rule.restore?.(update, evaluation.attributes);
    if (result) return [result, result.withdrawn ? oursAfter(kept, result) : unmoved];
  } catch (error) {
    addError(enforced(evaluation, rule.id), error);
    return [{}, unmoved];
  }
  const lost = unmoved.filter(({ path }) => isUnset(rule, path, at(object, path)));
  // `kubectl label key-` leaves the markers, and is deliberate.
  return [{ edits: lost.filter(({ path }) => path[0] === 'spec' || lostMarkers) }, [...kept, ...lost]];
}

function addRestored(
  evaluation: Evaluation,
  rule: string,
  reason = 'the update dropped what this rule had added',
): void {
  addFinding(enforced(evaluation, rule), { outcome: 'mutated', reason });
}

export async function restore(
  evaluation: Evaluation,
  stored: JsonObject,
  rules: readonly MutatingRule[],
): Promise<Mutation> {
  if (!rules.length) return NO_MUTATION;
  const lostMarkers = !isMarked(evaluation.object);
  const additions = additionsTo(stored, rules);
  const changes: Change[] = [];
  let patched: Patched = { object: evaluation.object, patch: [] };
  let markersHold = true;
  for (const [rule, added] of additions) {
    if (!added.length) continue;
    const { object } = patched;
    const [result, ours] = await resultOf(evaluation, rule, {
      object,
      stored,
      added,
      kept: findEdits(object, added),
      lostMarkers,
    });
    markersHold &&=
      ours.length === added.length && added.every((edit) => ours.some((each) => isDeepStrictEqual(each, edit)));
    additions.set(rule, ours);
    const applied = applyResult(patched, rule, result);
    if (!applied?.changes.length) continue;
    patched = applied;
    changes.push(...applied.changes);
    addRestored(evaluation, rule.id, result.reason);
  }

  const { patch } = withMarkers(patched, markersHold ? markersOn(stored) : markersFor(additions)) ?? patched;
  if (patch.length && !changes.length) addRestored(evaluation, MARKERS, 'the markers no longer said what we had added');
  return { patch, changes };
}
