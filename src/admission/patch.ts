import { at, isAbsent, type Json, type JsonObject, type Path, startsWith, toPointer } from '../kube/json.ts';
import { removalPath, without, withValue } from '../kube/json-edit.ts';
import type { Edit } from '../policy/rule.ts';
import type { PatchOperation } from './decision.ts';

/** An object as edited so far, with the patch that takes the request's object there. Never changed in place. */
export interface Patched {
  object: JsonObject;
  patch: readonly PatchOperation[];
}

/** JSON Patch cannot add below a missing map, so an operation names the first step that is missing. */
function firstMissing(object: JsonObject, path: Path): Path {
  const parent = path.slice(0, -1);
  return isAbsent(at(object, parent)) ? firstMissing(object, parent) : path;
}

/** Sets fields. Returns undefined if a value of the wrong type is in the way. */
export function withFields({ object: before, patch }: Patched, edits: readonly Edit[]): Patched | undefined {
  let object: JsonObject | undefined = before;
  let added: Path[] = [];
  for (const { path, value } of edits) {
    // An `add` would insert before the entry that is there.
    if (typeof path.at(-1) === 'number' && at(object, path) !== undefined) return undefined;
    // The fields of a new map share one operation.
    if (!added.some((each) => startsWith(path, each))) {
      added = [...added.filter((each) => !startsWith(each, path)), firstMissing(object, path)];
    }
    object = withValue(object, path, value);
    if (!object) return undefined;
  }
  const operations = added.map((path) => ({
    op: 'add' as const,
    path: toPointer(path),
    value: at(object, path) as Json,
  }));
  return { object, patch: [...patch, ...operations] };
}

export function withoutField({ object, patch }: Patched, path: Path): Patched {
  return {
    object: without(object, path),
    patch: [...patch, { op: 'remove', path: toPointer(removalPath(object, path)) }],
  };
}
