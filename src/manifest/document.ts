import { isSeq, type ParsedNode } from 'yaml';
import type { Json, Path } from '../kube/json.ts';
import { MAX_YAML_LENGTH } from './limits.ts';
import { type Source, type Span, TextError } from './source.ts';
import { parseYaml } from './syntax.ts';
import { entryOf } from './values.ts';

/** A value's place: a span that can be parsed alone, and the way to the value from that span's root. */
export interface Place {
  span: Span;
  path: Path;
}

/** A YAML document, or one value of a stream of JSON. */
export interface Piece extends Span {
  format: 'yaml' | 'json';
  /** The comment on the line that separates it from the piece before. */
  heading: string;
  value: Json;
  /** The places of the entries of `items`, where each can be parsed without the rest of a long List. */
  items?: Place[];
}

/** Trees are too big to keep for a whole input. Objects are asked for in order, so the last one serves. */
let last: { span: Span; tree: ParsedNode | null } | undefined;

export function treeOf({ text }: Source, span: Span): ParsedNode | null {
  if (last?.span !== span) last = { span, tree: parseYaml(text, span) };
  return last.tree;
}

/** JSON may hold what YAML cannot, or more of it. */
function treeIfAny(source: Source, span: Span): ParsedNode | null {
  try {
    return span.end - span.start > MAX_YAML_LENGTH ? null : treeOf(source, span);
  } catch (error) {
    if (!(error instanceof TextError)) throw error;
    last = { span, tree: null };
    return null;
  }
}

/** The line of a field or, if it is not written there, of the nearest field above it. */
export function lineOf(source: Source, { span, path }: Place, field: Path = []): number {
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
