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
import type { TextSpan } from './source.ts';
import { entryOf, type MapEntry, type ValueReader } from './values.ts';

export interface TextEdit extends TextSpan {
  text: string;
}

type Collection = YAMLMap.Parsed | YAMLSeq.Parsed;

interface Editor {
  text: string;
  edits: TextEdit[];
  /** Nodes whose value has changed. */
  changed: Set<unknown>;
  /** Nodes that were replaced, with all their descendants. */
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

function insert(editor: Editor, offset: number, text: string): void {
  editor.edits.push({ start: offset, end: offset, text });
}

function append(editor: Editor, node: Collection, added: Json): void {
  if (!takesLines(added)) return;
  const end = lastItemEnd(node);
  if (node.flow) insert(editor, end, `, ${flowText(added).slice(1, -1)}`);
  else insert(editor, nextLine(editor.text, end), blockText(added, columnOf(node)));
}

function replace(editor: Editor, node: ParsedNode, start: number, text: string): void {
  const end = contentEnd(node);
  visit(node, (_, inner) => void editor.gone.add(inner));
  editor.edits.push({ start, end, text: editor.text[end - 1] === '\n' ? `${text}\n` : text });
}

function replaceField(editor: Editor, map: YAMLMap.Parsed, { value: node, srcToken }: MapEntry, value: Json): void {
  const colon = srcToken?.sep?.find(({ type }) => type === 'map-value-ind');
  if (!node || !colon) return;
  const inBlock = !map.flow && takesLines(value);
  // A comment after an empty value needs the space before it.
  const gap = node.range[0] === node.range[1] && editor.text[node.range[1]] === '#' ? ' ' : '';
  replace(editor, node, colon.offset + 1, (inBlock ? '' : ` ${flowText(value)}`) + gap);
  if (inBlock) insert(editor, nextLine(editor.text, contentEnd(node)), blockText(value, columnOf(map) + 2));
}

function editMap(editor: Editor, map: YAMLMap.Parsed, before: JsonObject, after: JsonObject): void {
  const added: [string, Json][] = [];
  for (const [key, value = null] of Object.entries(after)) {
    const earlier = child(before, key);
    if (value === earlier) continue;
    // A key that came from a merge has no entry here, and is overridden by a new one.
    const entry = earlier === undefined ? undefined : entryOf(map, key);
    if (!entry) added.push([key, value]);
    else if (!editInPlace(editor, entry.value, earlier, value)) replaceField(editor, map, entry, value);
  }
  append(editor, map, Object.fromEntries(added));
}

function editList(editor: Editor, list: YAMLSeq.Parsed, before: Json[], after: Json[]): void {
  list.items.forEach((node, index) => {
    const value = after[index] ?? null;
    if (value === before[index] || editInPlace(editor, node, before[index], value)) return;
    replace(editor, node, node.range[0], flowText(value));
  });
  append(editor, list, after.slice(before.length));
}

/** Edits a collection in place if it loses no entry. Otherwise returns false, and the caller replaces it whole. */
function editInPlace(editor: Editor, node: ParsedNode | null, before: Json | undefined, after: Json): boolean {
  editor.changed.add(node);
  if (!isCollection(node) || !node.items.length) return false;
  if (isSeq(node) && Array.isArray(before) && Array.isArray(after) && after.length >= before.length) {
    editList(editor, node, before, after);
    return true;
  }
  if (!isMap(node) || !isObject(before) || !isObject(after)) return false;
  if (!Object.keys(before).every((key) => Object.hasOwn(after, key))) return false;
  editMap(editor, node, before, after);
  return true;
}

/** Edits that start at one offset are made in the order given. */
export function applyTextEdits(text: string, edits: readonly TextEdit[]): string {
  let [result, position] = ['', 0];
  for (const edit of edits.toSorted((a, b) => a.start - b.start)) {
    result += text.slice(position, edit.start) + edit.text;
    position = edit.end;
  }
  return result + text.slice(position);
}

/**
 * The edits that turn `before`, which `reader` read from `tree`, into `after`. Unchanged parts of `after` must be the
 * same objects as in `before`. An unusual layout can defeat the edits, so the caller must read the result back.
 */
export function textEditsFor(
  { text, tree, reader }: { text: string; tree: ParsedNode | null; reader: ValueReader },
  before: Json,
  after: Json,
): TextEdit[] {
  const editor: Editor = { text, edits: [], changed: new Set(), gone: new Set() };
  editInPlace(editor, tree, before, after);
  // The other users of an anchor must keep the value that it had.
  for (const [alias, target] of reader.targets) {
    if (editor.gone.has(alias) || !(editor.changed.has(target) || editor.gone.has(target))) continue;
    const [start, end] = (alias as Alias.Parsed).range;
    editor.edits.push({ start, end, text: flowText(reader.read(target)) });
  }
  return editor.edits;
}
