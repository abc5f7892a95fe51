// What a mutating rule may write, and the bookkeeping that its edits need.

import { at, isAbsent, type Json, type JsonObject, type Path, toPointer } from '../kube/json.ts';
import { claimPath, managersOwning } from '../kube/managed-fields.ts';
import type { Edit, MutatingRule } from '../policy/rule.ts';
import type { Change } from './decision.ts';
import { type Draft, withFields, withoutField } from './patch.ts';

/** Keeps a patch, its markers and its record small, whatever the object holds. */
export const MAX_EDITS = 1000;

function startsWith(path: Path, pattern: Path): boolean {
  return pattern.length <= path.length && pattern.every((step, depth) => step === '*' || step === path[depth]);
}

function isAmong(path: Path, patterns: readonly Path[] = []): boolean {
  return patterns.some((pattern) => pattern.length === path.length && startsWith(path, pattern));
}

export function mayWrite(rule: MutatingRule, path: Path): boolean {
  return isAmong(path, rule.writes);
}

export function isUnset(rule: MutatingRule, path: Path, value: Json | undefined): boolean {
  if (value === '') return isAmong(path, rule.unsetWhenEmpty);
  return isAbsent(value) || (Array.isArray(value) && value.length === 0);
}

/** Throws if the rule breaks its contract. Gives nothing if a value of the wrong type is in the way. */
export function applyEdits(draft: Draft, rule: MutatingRule, edits: readonly Edit[]): Draft | undefined {
  for (const { path } of edits) {
    if (!mayWrite(rule, path)) throw new Error(`${rule.id} may not write ${toPointer(path)}`);
    if (!isUnset(rule, path, at(draft.object, path)))
      throw new Error(`${rule.id} may not overwrite ${toPointer(path)}`);
  }
  const touched = rule.atomicFields?.filter((field) => edits.some(({ path }) => startsWith(path, field))) ?? [];
  const edited = withFields(draft, edits);
  return edited && touched.reduce(releaseOwnership, edited);
}

/**
 * With our part in it, an atomic field no longer equals the manifest's. A later server-side apply of that same manifest
 * would conflict with `kubectl create` or client-side apply before any webhook is called, so those give up their claim.
 */
function releaseOwnership(draft: Draft, field: Path): Draft {
  return managersOwning(draft.object, field, 'Update').reduceRight(
    (next, position) => withoutField(next, claimPath(next.object, position, field)),
    draft,
  );
}

export function changesOf(rule: MutatingRule, edits: readonly Edit[], object: JsonObject): Change[] {
  return edits.map(({ path, value }) => ({
    rule: rule.id,
    path: toPointer(path),
    before: at(object, path),
    after: value,
  }));
}
