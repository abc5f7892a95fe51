// How a marker names a field: by a JSON pointer, in which a comma is `~2`. A list can be reordered, so an entry is
// named by its content, as in `matchExpressions/[kubernetes.io~1os=linux]`, and `*` is any entry of a list above it.
// An index, as 0.1.0 wrote, names the entry at that position.

import jsonPatch from 'fast-json-patch';
import { at, child, isAbsent, type Json, type JsonObject, listAt, type Path, textAt, toPointer } from '../kube/json.ts';
import type { Edit } from '../policy/rule.ts';

/** Rules add two kinds of list entries: owner references and selector requirements. */
function entryName(entry: Json | undefined): string {
  const kind = textAt(entry, ['kind']);
  if (kind) return `[${kind}=${textAt(entry, ['name'])}]`;
  const operator = textAt(entry, ['operator']);
  const values = listAt(entry, ['values']).filter((each) => typeof each === 'string');
  return `[${textAt(entry, ['key'])}${operator === 'In' ? '=' : ` ${operator} `}${values.join()}]`;
}

export function markerPathOf({ path, value }: Edit): string {
  const steps = path.map((step, depth) => {
    if (typeof step === 'string') return step;
    return depth === path.length - 1 ? entryName(value) : '*';
  });
  return toPointer(steps).replaceAll(',', '~2');
}

function pathsBelow(object: JsonObject, path: Path, step: string): Path[] {
  const container = at(object, path);
  if (!Array.isArray(container)) return isAbsent(child(container, step)) ? [] : [[...path, step]];
  const isNamed = (entry: Json, index: number): boolean =>
    step === '*' || step === `${index}` || step === entryName(entry);
  return container.flatMap((entry, index) => (isNamed(entry, index) ? [[...path, index]] : []));
}

/** The fields of an object that a marker's path names, with their values. */
export function fieldsAt(object: JsonObject, markerPath: string): Edit[] {
  const steps = markerPath.replaceAll('~2', ',').split('/').slice(1).map(jsonPatch.unescapePathComponent);
  return steps
    .reduce<Path[]>((paths, step) => paths.flatMap((path) => pathsBelow(object, path, step)), [[]])
    .map((path) => ({ path, value: at(object, path) as Json }));
}
