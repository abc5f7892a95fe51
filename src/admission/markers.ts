import {
  at,
  fromPointer,
  isAbsent,
  type Json,
  type JsonObject,
  textAt,
  textEntriesAt,
  toPointer,
} from '../kube/json.ts';
import { ANNOTATIONS, annotationOf } from '../kube/metadata.ts';
import type { Edit, MutatingRule } from '../policy/rule.ts';
import { type Draft, withFields, withoutField } from './patch.ts';
import { MAX_EDITS, mayWrite } from './rule-edits.ts';

export const MUTATED_BY = 'kube-usher.io/mutated-by';
export const ADDED = 'kube-usher.io/added';
const MARKERS = ([MUTATED_BY, ADDED] as const).map((key) => ({ key, path: [...ANNOTATIONS, key] }));

/** The API server refuses an object whose annotations add up to more. */
const MAX_ANNOTATION_BYTES = 256 * 1024;

/** No rule writes a deeper value, and a far deeper one would overflow the stack on its way back out. */
const MAX_VALUE_DEPTH = 4;

/** The two annotations' values. One that is absent is to be removed. */
export type Markers = Record<typeof MUTATED_BY | typeof ADDED, string | undefined>;

/** One path that a rule filled. */
export interface Mark {
  rule: string;
  path: string;
}

export function marksOf(rule: MutatingRule, edits: readonly Edit[]): Mark[] {
  return edits.map(({ path }) => ({ rule: rule.id, path: toPointer(path) }));
}

export function markersOn(object: JsonObject): Markers {
  return { [MUTATED_BY]: annotationOf(object, MUTATED_BY), [ADDED]: annotationOf(object, ADDED) };
}

function sortedList(entries: string[]): string | undefined {
  const sorted = entries.sort().filter((entry, index) => entry !== entries[index - 1]);
  return sorted.join(',') || undefined;
}

export function markersFor(marks: readonly Mark[]): Markers {
  return {
    [MUTATED_BY]: sortedList(marks.map(({ rule }) => rule)),
    [ADDED]: sortedList(marks.map(({ path }) => path)),
  };
}

function nestsWithin(value: Json | undefined, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return depth > 0 && Object.values(value).every((inner) => nestsWithin(inner, depth - 1));
}

/** What the markers say was filled, with the values that are there now. */
export function markedEdits(object: JsonObject): Edit[] {
  const edits: Edit[] = [];
  for (const pointer of new Set(annotationOf(object, ADDED)?.split(',', MAX_EDITS * 4))) {
    const path = fromPointer(pointer, object);
    const value = at(object, path);
    if (!isAbsent(value)) edits.push({ path, value });
  }
  return edits;
}

/** Users can forge the markers, so only what a rule could have written counts as its own. */
export function madeBy(rule: MutatingRule, marked: readonly Edit[]): Edit[] {
  return marked.filter(({ path, value }) => mayWrite(rule, path) && nestsWithin(value, MAX_VALUE_DEPTH));
}

function annotationsFit(object: JsonObject): boolean {
  const entries = textEntriesAt(object, ANNOTATIONS);
  const total = (size: (text: string) => number): number =>
    entries.reduce((sum, [key, value]) => sum + size(key) + size(value), 0);
  // A UTF-16 unit takes three bytes at most, which nearly always settles it without reading the text.
  return total((text) => text.length) * 3 <= MAX_ANNOTATION_BYTES || total(Buffer.byteLength) <= MAX_ANNOTATION_BYTES;
}

/** Gives nothing if the annotations are malformed or have no room. */
export function withMarkers(draft: Draft, markers: Markers): Draft | undefined {
  const edits: Edit[] = [];
  let rest = draft;
  for (const { key, path } of MARKERS) {
    const value = markers[key];
    if (value === textAt(draft.object, path)) continue;
    if (value === undefined) rest = withoutField(rest, path);
    else edits.push({ path, value });
  }
  const next = edits.length ? withFields(rest, edits) : rest;
  return next && (next === draft || annotationsFit(next.object)) ? next : undefined;
}
