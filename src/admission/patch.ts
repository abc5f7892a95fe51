import { at, child, isAbsent, type Json, type JsonObject, type Path, startsWith, toPointer } from '../kube/json.ts';
import { removalPath, without, withSiblings } from '../kube/json-edit.ts';
import type { Edit } from '../policy/rule.ts';
import type { PatchOperation } from './decision.ts';

/** An object as edited so far, with the patch that takes the request's object there. Never changed in place. */
export interface Patched {
  object: JsonObject;
  patch: readonly PatchOperation[];
}

/** JSON Patch cannot add below a missing map, so an operation names the first step that is missing. */
function firstMissing(object: JsonObject, path: Path): Path {
  let value: Json | undefined = object;
  for (let depth = 0; depth < path.length - 1; depth++) {
    value = child(value, path[depth] as string | number);
    if (isAbsent(value)) return path.slice(0, depth + 1);
  }
  return path;
}

/** Neighbouring edits of the same map, which can then be copied once for all of them. */
function siblingsIn(edits: readonly Edit[]): Edit[][] {
  const groups: Edit[][] = [];
  let parent: Path | undefined;
  for (const edit of edits) {
    const { path } = edit;
    const isKey = typeof path.at(-1) === 'string';
    if (isKey && parent?.length === path.length - 1 && startsWith(path, parent)) groups.at(-1)?.push(edit);
    else groups.push([edit]);
    parent = isKey ? path.slice(0, -1) : undefined;
  }
  return groups;
}

/** Sets fields. Returns undefined if a value of the wrong type is in the way. */
export function withFields({ object: before, patch }: Patched, edits: readonly Edit[]): Patched | undefined {
  let object = before;
  let added: Path[] = [];
  for (const siblings of siblingsIn(edits)) {
    for (const { path } of siblings) {
      // An `add` would insert before the entry that is there.
      if (typeof path.at(-1) === 'number' && at(object, path) !== undefined) return undefined;
      // The fields of a new map share one operation.
      if (added.some((each) => startsWith(path, each))) continue;
      added = added.filter((each) => !startsWith(each, path));
      added.push(firstMissing(object, path));
    }
    const edited = withSiblings(object, siblings);
    if (!edited) return undefined;
    object = edited;
  }
  const operations = added.map(
    (path): PatchOperation => ({ op: 'add', path: toPointer(path), value: at(object, path) as Json }),
  );
  return { object, patch: patch.concat(operations) };
}

export function withoutField({ object, patch }: Patched, path: Path): Patched {
  return {
    object: without(object, path),
    patch: [...patch, { op: 'remove', path: toPointer(removalPath(object, path)) }],
  };
}
