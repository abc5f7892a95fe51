// The two annotations by which an object says what we added to it.

import { isDeepStrictEqual } from 'node:util';
import { at, type Json, type JsonObject, textAt, textEntriesAt, toPointer } from '../kube/json.ts';
import { ADDED, ANNOTATIONS, annotationOf, MUTATED_BY } from '../kube/metadata.ts';
import type { Edit, MutatingRule } from '../policy/rule.ts';
import { fieldsAt, markerPathOf } from './marker-paths.ts';
import { type Patched, withFields, withoutField } from './patch.ts';
import { MAX_EDITS, mayWrite } from './rule-edits.ts';

/** The API server refuses an object whose annotations add up to more. */
const MAX_ANNOTATION_BYTES = 256 * 1024;

/** No rule writes a deeper value, and a far deeper one would overflow the stack on its way back out. */
const MAX_VALUE_DEPTH = 4;

const MARKER_PATHS = ([MUTATED_BY, ADDED] as const).map((key) => [key, [...ANNOTATIONS, key]] as const);

/** The two annotations' values. One that is absent is to be removed. */
export type Markers = Record<typeof MUTATED_BY | typeof ADDED, string | undefined>;

/** What each rule has added to an object. */
export type Additions = Map<MutatingRule, Edit[]>;

export function markersOn(object: JsonObject): Markers {
  return { [MUTATED_BY]: annotationOf(object, MUTATED_BY), [ADDED]: annotationOf(object, ADDED) };
}

export function isMarked(object: JsonObject): boolean {
  return Boolean(annotationOf(object, ADDED) ?? annotationOf(object, MUTATED_BY));
}

function sortedList(entries: string[]): string | undefined {
  return entries.length > 1 ? [...new Set(entries)].sort().join(',') : entries[0];
}

export function markersFor(additions: Additions): Markers {
  const [rules, paths]: [string[], string[]] = [[], []];
  for (const [rule, edits] of additions) {
    if (edits.length) rules.push(rule.id);
    for (const edit of edits) paths.push(markerPathOf(edit));
  }
  return { [MUTATED_BY]: sortedList(rules), [ADDED]: sortedList(paths) };
}

function nestsWithin(value: Json | undefined, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return depth > 0 && Object.values(value).every((inner) => nestsWithin(inner, depth - 1));
}

function fieldsNamed(object: JsonObject, markerPaths: readonly string[]): Edit[] {
  const fields = [...new Set(markerPaths)].flatMap((markerPath) => fieldsAt(object, markerPath));
  const unique = [...new Map(fields.map((field) => [toPointer(field.path), field])).values()];
  // Entries of one list come in the list's order, which removing them relies on.
  const position = ({ path }: Edit): number => Number(typeof path.at(-1) === 'number' && path.at(-1));
  return unique.sort((a, b) => position(a) - position(b));
}

/** Users can forge the markers, so only what a rule could have written counts as its own. */
export function additionsTo(object: JsonObject, rules: readonly MutatingRule[]): Additions {
  const additions: Additions = new Map();
  const paths = annotationOf(object, ADDED);
  if (!paths) return additions;
  for (const rule of rules) additions.set(rule, []);
  const marked = fieldsNamed(object, paths.split(',', MAX_EDITS * 4));
  const named = annotationOf(object, MUTATED_BY)?.split(',') ?? [];
  for (const field of marked.filter(({ value }) => nestsWithin(value, MAX_VALUE_DEPTH))) {
    const writers = rules.filter((rule) => mayWrite(rule, field.path));
    const writer = writers.find(({ id }) => named.includes(id)) ?? writers[0];
    if (writer) additions.get(writer)?.push(field);
  }
  return additions;
}

/** Where another version of the object has the values of these edits. */
export function findEdits(object: JsonObject, edits: readonly Edit[]): Edit[] {
  if (edits.every(({ path, value }) => typeof value === 'string' && at(object, path) === value)) return [...edits];
  const values = new Map(edits.map((edit) => [markerPathOf(edit), edit.value]));
  return fieldsNamed(object, [...values.keys()]).filter((field) =>
    isDeepStrictEqual(field.value, values.get(markerPathOf(field))),
  );
}

function annotationsFit(object: JsonObject): boolean {
  const entries = textEntriesAt(object, ANNOTATIONS);
  return (
    entries.reduce((sum, [key, value]) => sum + Buffer.byteLength(key) + Buffer.byteLength(value), 0) <=
    MAX_ANNOTATION_BYTES
  );
}

/** Returns undefined if the annotations are malformed or have no room. */
export function withMarkers(patched: Patched, markers: Markers): Patched | undefined {
  const edits: Edit[] = [];
  let rest = patched;
  for (const [key, path] of MARKER_PATHS) {
    const value = markers[key];
    if (value === textAt(patched.object, path)) continue;
    if (value === undefined) rest = withoutField(rest, path);
    else edits.push({ path, value });
  }
  if (!edits.length) return rest;
  const marked = withFields(rest, edits);
  return marked && annotationsFit(marked.object) ? marked : undefined;
}
