import { at, fromPointer, isAbsent, type Json, type JsonObject, textEntriesAt, toPointer } from '../kube/json.ts';
import { ANNOTATIONS, annotationOf } from '../kube/metadata.ts';
import type { Edit, MutatingRule } from '../rules/parts/rule.ts';
import { type Draft, withField, withoutField } from './draft.ts';
import { MAX_EDITS, mayWrite } from './rule-edits.ts';

export const MUTATED_BY = 'kube-usher.io/mutated-by';
export const ADDED = 'kube-usher.io/added';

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
  return (entries.length > 1 ? [...new Set(entries)].sort().join(',') : entries[0]) || undefined;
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

/** What the markers say that this rule filled. Users can forge them, so only paths that it may write count. */
export function markedEdits(object: JsonObject, rule: MutatingRule): Edit[] {
  const edits: Edit[] = [];
  for (const pointer of new Set(annotationOf(object, ADDED)?.split(',', MAX_EDITS * 4))) {
    const path = fromPointer(pointer, object);
    const value = mayWrite(rule, path) ? at(object, path) : undefined;
    if (!isAbsent(value) && nestsWithin(value, MAX_VALUE_DEPTH)) edits.push({ path, value });
  }
  return edits;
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
  let next: Draft | undefined = draft;
  for (const key of [MUTATED_BY, ADDED] as const) {
    const value = markers[key];
    if (!next || value === annotationOf(next.object, key)) continue;
    const path = [...ANNOTATIONS, key];
    next = value === undefined ? withoutField(next, path) : withField(next, { path, value });
  }
  return next && (next === draft || annotationsFit(next.object)) ? next : undefined;
}
