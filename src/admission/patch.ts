import { child, isAbsent, isObject, type Json, type JsonObject, type Path, toPointer } from '../kube/json.ts';
import { removalPath, without } from '../kube/json-edit.ts';
import type { Edit } from '../policy/rule.ts';
import type { PatchOperation } from './decision.ts';

/** An object as edited so far, with the patch that takes the request's object there. Never changed in place. */
export interface Draft {
  object: JsonObject;
  patch: readonly PatchOperation[];
}

type Container = JsonObject | Json[];

/** A draft in the making. It may change in place only the containers that it has copied or created. */
interface Work {
  object: JsonObject;
  patch: PatchOperation[];
  copied: Container[];
  /** These are the value of an operation, or inside one, so what goes into them needs no operation of its own. */
  created: Container[];
}

function canStep(container: Json | undefined, step: string | number): container is Container {
  // Assigning to `__proto__` would set no field.
  if (typeof step === 'string') return isObject(container) && step !== '__proto__';
  return Array.isArray(container) && (step === container.length || !isAbsent(container[step]));
}

/** V8 gives a spread copy a new hidden class at each key that it gains, which fills the old heap. */
function copyOf(map: JsonObject): JsonObject {
  return Object.hasOwn(map, '__proto__') ? { ...map } : Object.assign({}, map);
}

function put(container: Container, step: string | number, value: Json): void {
  (container as JsonObject)[step] = value;
}

/** JSON Patch's `add` at the first `length` steps of a path: it sets a key of a map, or inserts into a list. */
function add(work: Work, container: Container, { path, value }: Edit, length: number): void {
  const step = path[length - 1] as string | number;
  if (Array.isArray(container)) container.splice(Number(step), 0, value);
  else put(container, step, value);
  if (!work.created.includes(container)) work.patch.push({ op: 'add', path: toPointer(path.slice(0, length)), value });
}

/** The container at the first `length` steps of a path, ready to be changed. */
function enter(work: Work, parent: Container, path: Path, length: number): Json {
  const step = path[length - 1] as string | number;
  const found = child(parent, step);
  if (isAbsent(found)) {
    const value = typeof path[length] === 'number' ? [] : {};
    work.created.push(value);
    add(work, parent, { path, value }, length);
    return value;
  }
  if (typeof found !== 'object' || work.copied.includes(found) || work.created.includes(found)) return found;
  const copy = Array.isArray(found) ? [...found] : copyOf(found);
  (work.created.includes(parent) ? work.created : work.copied).push(copy);
  put(parent, step, copy);
  return copy;
}

function setField(work: Work, edit: Edit): boolean {
  const { path } = edit;
  let container: Json = work.object;
  for (let length = 1; length <= path.length; length++) {
    if (!canStep(container, path[length - 1] as string | number)) return false;
    if (length < path.length) container = enter(work, container, path, length);
    else add(work, container, edit, length);
  }
  return true;
}

/** Sets fields, creating what is missing above them. Gives nothing if a value of the wrong type is in the way. */
export function withFields(draft: Draft, edits: readonly Edit[]): Draft | undefined {
  const work: Work = { object: copyOf(draft.object), patch: [...draft.patch], copied: [], created: [] };
  return edits.every((edit) => setField(work, edit)) ? { object: work.object, patch: work.patch } : undefined;
}

export function withoutField(draft: Draft, path: Path): Draft {
  return {
    object: without(draft.object, path),
    patch: [...draft.patch, { op: 'remove', path: toPointer(removalPath(draft.object, path)) }],
  };
}
