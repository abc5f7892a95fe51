// What a mutating rule may write, and the bookkeeping that its edits need.

import { at, isAbsent, type Json, type Path, toPointer } from '../kube/json.ts';
import { claimPath, managersOwning } from '../kube/managed-fields.ts';
import type { Edit, MutatingRule, MutationResult } from '../policy/rule.ts';
import type { Change } from './decision.ts';
import { type Patched, withFields, withoutField } from './patch.ts';

/** Keeps a patch, its markers and its record small, whatever the object holds. */
export const MAX_EDITS = 1000;

function fits(path: Path, pattern: Path): boolean {
  return pattern.length <= path.length && pattern.every((step, depth) => step === '*' || step === path[depth]);
}

function isAmong(path: Path, patterns: readonly Path[] = []): boolean {
  return patterns.some((pattern) => pattern.length === path.length && fits(path, pattern));
}

export function mayWrite(rule: MutatingRule, path: Path): boolean {
  return isAmong(path, rule.writes);
}

export function isUnset(rule: MutatingRule, path: Path, value: Json | undefined): boolean {
  if (value === '') return isAmong(path, rule.unsetWhenEmpty);
  return isAbsent(value) || (Array.isArray(value) && value.length === 0);
}

/**
 * With our part in it, an atomic field no longer equals the manifest's. A later server-side apply of that same manifest
 * would conflict with `kubectl create` or client-side apply before any webhook is called, so those give up their claim.
 */
function releaseOwnership(patched: Patched, field: Path): Patched {
  return managersOwning(patched.object, field, 'Update').reduceRight(
    (next, position) => withoutField(next, claimPath(next.object, position, field)),
    patched,
  );
}

/** Throws if the rule breaks its contract. Returns undefined if a value of the wrong type is in the way. */
export function applyResult(
  before: Patched,
  rule: MutatingRule,
  { withdrawn = [], edits = [] }: MutationResult,
): (Patched & { changes: Change[] }) | undefined {
  const changes = new Map<string, Change>();
  for (const { path, value } of withdrawn)
    changes.set(toPointer(path), { rule: rule.id, path: toPointer(path), before: value });
  // From the last, so that a removal moves no list entry that is still to be removed.
  const rest = withdrawn.reduceRight((next, { path }) => withoutField(next, path), before);
  for (const { path, value } of edits) {
    const [pointer, found] = [toPointer(path), at(rest.object, path)];
    if (!mayWrite(rule, path)) throw new Error(`${rule.id} may not write ${pointer}`);
    if (!isUnset(rule, path, found)) throw new Error(`${rule.id} may not overwrite ${pointer}`);
    changes.set(pointer, { rule: rule.id, path: pointer, before: changes.get(pointer)?.before ?? found, after: value });
  }
  const touched = rule.atomicFields?.filter((field) => edits.some(({ path }) => fits(path, field))) ?? [];
  const edited = withFields(rest, edits);
  if (!edited) return undefined;
  const { object, patch } = touched.reduce(releaseOwnership, edited);
  return { object, patch, changes: [...changes.values()] };
}

/** What a rule has added to an object once a result is applied. */
export function oursAfter(earlier: readonly Edit[], { withdrawn = [], edits = [] }: MutationResult): Edit[] {
  return [...earlier.filter((edit) => !withdrawn.includes(edit)), ...edits];
}
