// The mutating phase of an UPDATE. Re-applying a manifest can drop what we once added, which an immutable
// template would refuse. So it is put back from the stored object, whatever today's modes and exemptions are.

import { isDeepStrictEqual } from 'node:util';
import { at, type JsonObject, toPointer } from '../kube/json.ts';
import type { Edit, MutatingRule, Update } from '../policy/rule.ts';
import type { Case } from './attributes.ts';
import type { Change } from './decision.ts';
import { addError, type Mutation, NO_MUTATION } from './findings.ts';
import { type Markers, madeBy, markedEdits, markersFor, markersOn, marksOf, withMarkers } from './markers.ts';
import { type Draft, withoutField } from './patch.ts';
import { applyEdits, changesOf, isUnset } from './rule-edits.ts';

/** Stands in for a rule's id in the record of an update that got back only its markers. */
const MARKERS = 'markers';

interface Result {
  draft: Draft;
  changes: Change[];
  reason: string;
  /** The earlier edits that are still ours, and so stay in the markers. */
  kept: Edit[];
}

function stillHolds(object: JsonObject, { path, value }: Edit): boolean {
  return isDeepStrictEqual(at(object, path), value);
}

function putBack(draft: Draft, rule: MutatingRule, edits: Edit[], kept: Edit[]): Result {
  const edited = edits.length ? applyEdits(draft, rule, edits) : undefined;
  const changes = edited ? changesOf(rule, edits, draft.object) : [];
  return { draft: edited ?? draft, changes, kept, reason: 'the update dropped what this rule had added' };
}

function restoreLost(draft: Draft, rule: MutatingRule, { object, filled, lostMarkers }: Update): Result {
  const lost = new Set(filled.filter(({ path }) => isUnset(rule, path, at(object, path))));
  // `kubectl label key-` leaves the markers, and is deliberate.
  const edits = [...lost].filter(({ path }) => path[0] === 'spec' || lostMarkers);
  return putBack(
    draft,
    rule,
    edits,
    filled.filter((edit) => lost.has(edit) || stillHolds(object, edit)),
  );
}

function withdraw(draft: Draft, rule: MutatingRule, { object, filled }: Update, because: string): Result {
  const present = filled.filter((edit) => stillHolds(object, edit));
  return {
    draft: present.reduce((next, { path }) => withoutField(next, path), draft),
    changes: present.map(({ path, value }) => ({ rule: rule.id, path: toPointer(path), before: value })),
    kept: [],
    reason: `our choice is withdrawn, since ${because}`,
  };
}

async function revise(draft: Draft, rule: MutatingRule, update: Update, { context, verdict }: Case): Promise<Result> {
  try {
    const revision = await rule.revise?.(update, context);
    if (!revision) return restoreLost(draft, rule, update);
    if (revision.withdrawBecause) return withdraw(draft, rule, update, revision.withdrawBecause);
    return putBack(draft, rule, revision.edits, update.filled);
  } catch (error) {
    addError(verdict, rule, 'enforce', error);
    return putBack(draft, rule, [], update.filled);
  }
}

export async function restore(request: Case, stored: JsonObject, rules: readonly MutatingRule[]): Promise<Mutation> {
  const storedMarkers = markersOn(stored);
  if (isEmpty(storedMarkers)) return NO_MUTATION;
  const lostMarkers = isEmpty(markersOn(request.object));

  let draft: Draft = { object: request.object, patch: [] };
  let released = false;
  const changes: Change[] = [];
  const kept: [MutatingRule, Edit[]][] = [];
  const marked = markedEdits(stored);
  for (const rule of rules) {
    const filled = madeBy(rule, marked);
    if (!filled.length) continue;
    const result = await revise(draft, rule, { object: draft.object, stored, filled, lostMarkers }, request);
    draft = result.draft;
    released ||= result.kept.length < filled.length;
    kept.push([rule, result.kept]);
    changes.push(...result.changes);
    if (result.changes.length) note(request, rule.id, result.reason);
  }

  const markers = released ? markersFor(kept.flatMap(([rule, edits]) => marksOf(rule, edits))) : storedMarkers;
  const { patch } = withMarkers(draft, markers) ?? draft;
  if (patch.length && !changes.length) note(request, MARKERS, 'the markers no longer said what we had added');
  return { patch, changes };
}

function isEmpty(markers: Markers): boolean {
  return Object.values(markers).every((value) => value === undefined);
}

function note({ verdict }: Case, rule: string, reason: string): void {
  verdict.findings.push({ rule, mode: 'enforce', outcome: 'mutated', reason });
}
