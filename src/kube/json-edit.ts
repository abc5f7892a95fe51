// Edits that copy only the containers along their path, so that the rest of an object is never cloned.

import { at, child, isAbsent, isObject, type Json, type JsonObject, type Path } from './json.ts';

function editedList(node: Json | undefined, index: number, entry: Json | undefined): Json | undefined {
  const list = node ?? [];
  if (!Array.isArray(list) || index > list.length) return undefined;
  return entry === undefined ? list.toSpliced(index, 1) : list.toSpliced(index, 1, entry);
}

/** An undefined `value` removes the field. */
function edited(node: Json | undefined, [step, ...rest]: Path, value: Json | undefined): Json | undefined {
  if (step === undefined) return value;
  const inner = edited(child(node, step), rest, value);
  if (inner === undefined && rest.length) return undefined;
  if (typeof step === 'number') return editedList(node, step, inner);
  if (!isAbsent(node) && !isObject(node)) return undefined;
  const map = { ...node, [step]: inner };
  if (inner === undefined) delete map[step];
  return map;
}

/** Sets a field, creating what is missing above it. Returns undefined if a value of the wrong type is in the way. */
export function withValue(root: JsonObject, path: Path, value: Json): JsonObject | undefined {
  return path.includes('__proto__') ? undefined : (edited(root, path, value) as JsonObject | undefined);
}

/** The shortest part of `path` that holds nothing else. An emptied affinity term would match no node. */
export function removalPath(root: JsonObject, path: Path): Path {
  const parent = at(root, path.slice(0, -1));
  const size = isObject(parent) || Array.isArray(parent) ? Object.keys(parent).length : 0;
  // `metadata`, `spec` and the like always stay.
  return size === 1 && path.length > 2 ? removalPath(root, path.slice(0, -1)) : path;
}

/** Removes a field, if it is there, and the containers that this leaves empty. */
export function without(root: JsonObject, field: Path): JsonObject {
  return at(root, field) === undefined ? root : (edited(root, removalPath(root, field), undefined) as JsonObject);
}

/** From the last, so that a removal moves no list entry that is still to be removed. */
export function withoutFields(root: JsonObject, fields: readonly { path: Path }[]): JsonObject {
  return fields.reduceRight((rest, { path }) => without(rest, path), root);
}
