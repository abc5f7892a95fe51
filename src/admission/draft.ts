import { child, isAbsent, isObject, type Json, type JsonObject, type Path, toPointer } from '../kube/json.ts';
import { removalPath, withAdded, without } from '../kube/json-edit.ts';
import type { Edit } from '../rules/parts/rule.ts';
import type { PatchOperation } from './decision.ts';

/** An object as edited so far, with the patch that takes the request's object there. Never changed in place. */
export interface Draft {
  object: JsonObject;
  patch: readonly PatchOperation[];
}

function nest(path: Path, value: Json): Json {
  return path.reduceRight<Json>((inner, step) => (typeof step === 'number' ? [inner] : { [step]: inner }), value);
}

function canStep(container: Json | undefined, step: string | number): boolean {
  if (typeof step === 'string') return isObject(container);
  return Array.isArray(container) && (step === container.length || !isAbsent(container[step]));
}

/** Sets a field, creating what is missing above it. Gives nothing if a value of the wrong type is in the way. */
export function withField(draft: Draft, { path, value }: Edit): Draft | undefined {
  let container: Json | undefined = draft.object;
  let depth = 0;
  for (const step of path) {
    if (!canStep(container, step)) return undefined;
    container = child(container, step);
    depth++;
    if (isAbsent(container)) break;
  }
  const target = path.slice(0, depth);
  const added = nest(path.slice(depth), value);
  return {
    object: withAdded(draft.object, target, added),
    patch: [...draft.patch, { op: 'add', path: toPointer(target), value: added }],
  };
}

/** All of the edits, or none. */
export function withFields(draft: Draft, edits: readonly Edit[]): Draft | undefined {
  return edits.reduce<Draft | undefined>((next, edit) => next && withField(next, edit), draft);
}

export function withoutField(draft: Draft, path: Path): Draft {
  return {
    object: without(draft.object, path),
    patch: [...draft.patch, { op: 'remove', path: toPointer(removalPath(draft.object, path)) }],
  };
}
