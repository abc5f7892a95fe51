import { isSeq, type ParsedNode } from 'yaml';
import type { Json, Path } from '../kube/json.ts';
import { MAX_YAML_LENGTH } from './limits.ts';
import { type SourceFile, TextError, type TextSpan } from './source.ts';
import { parseYaml } from './syntax.ts';
import { entryOf } from './values.ts';

/** Where a value is written: a span of text that can be parsed alone, and the path to the value from its root. */
export interface Location {
  span: TextSpan;
  path: Path;
}

/** A YAML document, or one value of a stream of JSON. */
export interface ParsedDocument extends TextSpan {
  format: 'yaml' | 'json';
  /** The comment on the `---` line before it. */
  heading: string;
  value: Json;
  /** Where each entry of `items` is, if the entries can be parsed without the rest of the List. */
  items?: Location[];
}

/** Syntax trees are too big to keep for a whole input. Callers go through objects in order, so one is cached. */
let last: { span: TextSpan; tree: ParsedNode | null } | undefined;

export function treeOf({ text }: SourceFile, span: TextSpan): ParsedNode | null {
  if (last?.span !== span) last = { span, tree: parseYaml(text, span) };
  return last.tree;
}

/** Returns null for JSON that is too long for the YAML parser, or is not valid YAML. */
function treeIfAny(source: SourceFile, span: TextSpan): ParsedNode | null {
  try {
    return span.end - span.start > MAX_YAML_LENGTH ? null : treeOf(source, span);
  } catch (error) {
    if (!(error instanceof TextError)) throw error;
    last = { span, tree: null };
    return null;
  }
}

/** The line of a field or, if it is absent, of its nearest ancestor. */
export function lineOf(source: SourceFile, { span, path }: Location, field: Path = []): number {
  if (!path.length && !field.length) {
    const firstContent = source.text.slice(span.start, span.end).search(/^[ \t]*[^\s#]/m);
    return source.lineAt(span.start + Math.max(firstContent, 0));
  }
  let node: ParsedNode | null | undefined = treeIfAny(source, span);
  let offset = node?.range[0] ?? 0;
  for (const step of [...path, ...field]) {
    const entry = entryOf(node, String(step));
    node = isSeq(node) ? node.items[Number(step)] : entry?.value;
    offset = (entry?.key ?? node)?.range[0] ?? offset;
  }
  return source.lineAt(span.start + offset);
}
