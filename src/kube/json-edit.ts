// Edits that copy only the containers along their path, so that the rest of an object is never cloned.

import { at, child, isAbsent, isObject, type Json, type JsonObject, type Path } from './json.ts';

type Container = JsonObject | Json[];

/** Returns undefined if `node` cannot hold `step`. V8 gives a spread copy a new hidden class at each key that it gains. */
function copyFor(node: Json | undefined, step: string | number): Container | undefined {
  if (typeof step === 'number') {
    const list = node ?? [];
    return Array.isArray(list) && step <= list.length ? list.slice() : undefined;
  }
  if (isAbsent(node)) return {};
  if (!isObject(node)) return undefined;
  return Object.hasOwn(node, '__proto__') ? { ...node } : Object.assign({}, node);
}

/** Copies `root` and the containers down to the one that holds the last step, and lets `change` alter that one. */
function editing(root: JsonObject, path: Path, change: (container: Container) => void): JsonObject | undefined {
  const copy = copyFor(root, path[0] ?? '');
  let container = copy;
  for (let depth = 1; container && depth < path.length; depth++) {
    const step = path[depth - 1] as string | number;
    const inner = copyFor(child(container, step), path[depth] as string | number);
    (container as JsonObject)[step] = inner;
    container = inner;
  }
  if (!container) return undefined;
  change(container);
  return copy as JsonObject;
}

/** Sets fields of one map or list, creating what is missing above it. Returns undefined if a wrong type is in the way. */
export function withSiblings(root: JsonObject, fields: readonly { path: Path; value: Json }[]): JsonObject | undefined {
  // Assigning to `__proto__` would set no field.
  if (!fields[0] || fields.some(({ path }) => path.includes('__proto__'))) return undefined;
  return editing(root, fields[0].path, (container) => {
    for (const { path, value } of fields) (container as JsonObject)[path.at(-1) as string] = value;
  });
}

export function withValue(root: JsonObject, path: Path, value: Json): JsonObject | undefined {
  return withSiblings(root, [{ path, value }]);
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
  if (at(root, field) === undefined) return root;
  const path = removalPath(root, field);
  const last = path.at(-1) as string | number;
  return editing(root, path, (container) =>
    Array.isArray(container) ? container.splice(Number(last), 1) : delete container[last],
  ) as JsonObject;
}

/** From the last, so that a removal moves no list entry that is still to be removed. */
export function withoutFields(root: JsonObject, fields: readonly { path: Path }[]): JsonObject {
  return fields.reduceRight((rest, { path }) => without(rest, path), root);
}
