// Edits that copy only the containers along their path, so that the rest of an object is never cloned.

import { at, child, isObject, type Json, type JsonObject, type Path } from './json.ts';

/** Rebuilds the containers down to `path`'s last step, whose container `change` replaces. */
function rebuild(node: Json | undefined, path: Path, depth: number, change: (container: Json) => Json): Json {
  const step = path[depth];
  if (step === undefined || depth === path.length - 1) return change(node ?? null);
  return withChild(node ?? null, step, rebuild(child(node, step), path, depth + 1, change));
}

function withChild(container: Json, step: string | number, value: Json): Json {
  return Array.isArray(container)
    ? container.with(Number(step), value)
    : { ...(container as JsonObject), [step]: value };
}

/** Sets a key of a map, which must exist. */
export function withAdded(root: JsonObject, path: Path, value: Json): JsonObject {
  return rebuild(root, path, 0, (map) => withChild(map, path.at(-1) ?? '', value)) as JsonObject;
}

/** The shortest part of `path` that holds nothing else. An emptied affinity term would match no node. */
export function removalPath(root: JsonObject, path: Path): Path {
  const parent = at(root, path.slice(0, -1));
  const size = isObject(parent) || Array.isArray(parent) ? Object.keys(parent).length : 0;
  // `metadata`, `spec` and the like always stay.
  return size === 1 && path.length > 2 ? removalPath(root, path.slice(0, -1)) : path;
}

/** Removes a field that exists, and the containers that this leaves empty. */
export function without(root: JsonObject, field: Path): JsonObject {
  const path = removalPath(root, field);
  const last = path.at(-1) ?? '';
  return rebuild(root, path, 0, (container) => {
    if (Array.isArray(container)) return container.toSpliced(Number(last), 1);
    const { [last]: _removed, ...rest } = container as JsonObject;
    return rest;
  }) as JsonObject;
}
