// The fewest changes of text that give a YAML document another value. All other bytes stay as their author wrote them.

import {
  type Alias,
  isCollection,
  isMap,
  isNode,
  isSeq,
  type ParsedNode,
  visit,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import { child, isObject, type Json, type JsonObject } from '../kube/json.ts';
import { blockText, flowText, takesLines } from './render.ts';
import type { Span } from './source.ts';
import { type Entry, entryOf, type ValueReader } from './values.ts';

export interface Splice extends Span {
  text: string;
}

type Collection = YAMLMap.Parsed | YAMLSeq.Parsed;

interface Work {
  text: string;
  splices: Splice[];
  /** Nodes that no longer have their value, and those that are no longer there. */
  changed: Set<unknown>;
  gone: Set<unknown>;
}

/** A block collection's own range may take in the comments of whatever follows it. */
function contentEnd(node: ParsedNode): number {
  if (!isCollection(node) || node.flow) return node.range[1];
  return lastItemEnd(node);
}

function lastItemEnd(node: Collection): number {
  const last = node.items.at(-1);
  if (!last) return node.range[0] + 1;
  return contentEnd(isNode(last) ? last : (last.value ?? last.key));
}

function nextLine(text: string, offset: number): number {
  return text.indexOf('\n', offset - 1) + 1;
}

function columnOf({ srcToken }: Collection): number {
  return srcToken?.indent ?? 0;
}

function insert(work: Work, offset: number, text: string): void {
  work.splices.push({ start: offset, end: offset, text });
}

function append(work: Work, node: Collection, added: Json): void {
  if (!takesLines(added)) return;
  const end = lastItemEnd(node);
  if (node.flow) insert(work, end, `, ${flowText(added).slice(1, -1)}`);
  else insert(work, nextLine(work.text, end), blockText(added, columnOf(node)));
}

function replace(work: Work, node: ParsedNode, start: number, text: string): void {
  const end = contentEnd(node);
  visit(node, (_, inner) => void work.gone.add(inner));
  work.splices.push({ start, end, text: work.text[end - 1] === '\n' ? `${text}\n` : text });
}

function replaceField(work: Work, map: YAMLMap.Parsed, { value: node, srcToken }: Entry, value: Json): void {
  const colon = srcToken?.sep?.find(({ type }) => type === 'map-value-ind');
  if (!node || !colon) return;
  const inBlock = !map.flow && takesLines(value);
  // A comment after an empty value needs the space before it.
  const gap = node.range[0] === node.range[1] && work.text[node.range[1]] === '#' ? ' ' : '';
  replace(work, node, colon.offset + 1, (inBlock ? '' : ` ${flowText(value)}`) + gap);
  if (inBlock) insert(work, nextLine(work.text, contentEnd(node)), blockText(value, columnOf(map) + 2));
}

function reviseMap(work: Work, map: YAMLMap.Parsed, before: JsonObject, after: JsonObject): void {
  const added: [string, Json][] = [];
  for (const [key, value = null] of Object.entries(after)) {
    const earlier = child(before, key);
    if (value === earlier) continue;
    // A key that came from a merge has no entry here, and is overridden by a new one.
    const entry = earlier === undefined ? undefined : entryOf(map, key);
    if (!entry) added.push([key, value]);
    else if (!revise(work, entry.value, earlier, value)) replaceField(work, map, entry, value);
  }
  append(work, map, Object.fromEntries(added));
}

function reviseList(work: Work, list: YAMLSeq.Parsed, before: Json[], after: Json[]): void {
  list.items.forEach((node, index) => {
    const value = after[index] ?? null;
    if (value === before[index] || revise(work, node, before[index], value)) return;
    replace(work, node, node.range[0], flowText(value));
  });
  append(work, list, after.slice(before.length));
}

/** Edits inside a collection that loses nothing. Anything else is for the caller to replace whole. */
function revise(work: Work, node: ParsedNode | null, before: Json | undefined, after: Json): boolean {
  work.changed.add(node);
  if (!isCollection(node) || !node.items.length) return false;
  if (isSeq(node) && Array.isArray(before) && Array.isArray(after) && after.length >= before.length) {
    reviseList(work, node, before, after);
    return true;
  }
  if (!isMap(node) || !isObject(before) || !isObject(after)) return false;
  if (!Object.keys(before).every((key) => Object.hasOwn(after, key))) return false;
  reviseMap(work, node, before, after);
  return true;
}

/** Splices that start at one offset are made in the order given. */
export function spliced(text: string, splices: readonly Splice[]): string {
  let [result, position] = ['', 0];
  for (const splice of splices.toSorted((a, b) => a.start - b.start)) {
    result += text.slice(position, splice.start) + splice.text;
    position = splice.end;
  }
  return result + text.slice(position);
}

/** `after` shares what did not change with `before`, which `reader` read from `tree`. Check the result. */
export function splicesFor(
  { text, tree, reader }: { text: string; tree: ParsedNode | null; reader: ValueReader },
  before: Json,
  after: Json,
): Splice[] {
  const work: Work = { text, splices: [], changed: new Set(), gone: new Set() };
  revise(work, tree, before, after);
  // The other users of an anchor must keep the value that it had.
  for (const [alias, target] of reader.targets) {
    if (work.gone.has(alias) || !(work.changed.has(target) || work.gone.has(target))) continue;
    const [start, end] = (alias as Alias.Parsed).range;
    work.splices.push({ start, end, text: flowText(reader.read(target)) });
  }
  return work.splices;
}
