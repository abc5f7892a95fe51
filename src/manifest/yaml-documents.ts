// Cuts a text into documents as kubectl does, by lines, before any of it is parsed.

import { isDeepStrictEqual } from 'node:util';
import { at, isObject, type Json } from '../kube/json.ts';
import type { ParsedDocument } from './document.ts';
import { aliasAllowance, TooLargeError } from './limits.ts';
import { TextError, type TextSpan } from './source.ts';
import { parseYaml } from './syntax.ts';
import { type ReadOptions, valueReader } from './values.ts';

type Options = Omit<ReadOptions, 'base'>;
type Content = Pick<ParsedDocument, 'value' | 'items'>;

/** Stands in for a List's entries while the rest of it is read. */
const NO_ITEMS = 'items: []\n';

function* documentSpans(text: string): Generator<TextSpan & { heading: string }> {
  // Files that were joined keep their byte order marks.
  const after = (offset: number): number => offset + (text[offset] === '\ufeff' ? 1 : 0);
  let [start, heading] = [after(0), ''];
  for (const { index, 0: line, 1: rest = '' } of text.matchAll(/(?<![^\n])\ufeff?---([^\n]*)\n/g)) {
    yield { start: Math.min(start, index), end: index, heading };
    [start, heading] = [after(index + line.length), rest.trim()];
    if (heading && !heading.startsWith('#')) throw new TextError(index, 'only a comment may follow "---" on its line');
  }
  yield { start, end: text.length, heading };
}

function valueIn(text: string, span: TextSpan, options: Options): Json {
  return valueReader({ ...options, base: span.start }).read(parseYaml(text, span));
}

/** The offset of each entry of a top-level `items`, followed by the offset at which the list ends. */
function itemBounds(document: string): { key: number; bounds: number[] } | undefined {
  const header = /(?<![^\n])(items:[ \t]*\n)(?: *(?:#[^\n]*)?\n){0,99}( *)-\s/.exec(document);
  if (!header) return undefined;
  const { index: key, 1: keyLine = '', 2: indent = '' } = header;
  const outerLine = new RegExp(`\\n(?:(${indent}-(?=\\s))| {0,${indent.length}}[^\\s#])`, 'g');
  outerLine.lastIndex = key + keyLine.length - 1;
  const bounds: number[] = [];
  for (const { index, 1: dash } of document.matchAll(outerLine)) {
    bounds.push(index + 1);
    if (!dash) return { key, bounds };
  }
  return { key, bounds: [...bounds, document.length] };
}

/** `kubectl get -o yaml` prints one document for thousands of objects. Read one by one, they need little memory. */
function readByItem(text: string, { start, end }: TextSpan, options: Options): Content | undefined {
  const document = text.slice(start, end);
  const { key = 0, bounds = [] } = itemBounds(document) ?? {};
  if (!bounds.length) return undefined;
  const rest = document.slice(0, key) + NO_ITEMS + document.slice(bounds.at(-1));
  // An alias outside the list could name an anchor in an entry.
  if (rest.includes('*')) return undefined;
  const list = attempt(() => valueIn(rest, { start: 0, end: rest.length }, options));
  if (list instanceof TextError || !isObject(list) || !isDeepStrictEqual(list.items, [])) return undefined;
  const spans = bounds.slice(1).map((next, index) => ({ start: start + (bounds[index] ?? 0), end: start + next }));
  const items = spans.map((span) => at(valueIn(text, span, options), [0]) ?? null);
  return { value: { ...list, items }, items: spans.map((span) => ({ span, path: [0] })) };
}

/** Returns a TextError instead of throwing it. */
function attempt<T>(read: () => T): T | TextError {
  try {
    return read();
  } catch (error) {
    if (error instanceof TextError) return error;
    throw error;
  }
}

function readDocument(text: string, span: TextSpan, options: Options): Content {
  const byItem = attempt(() => readByItem(text, span, options));
  if (byItem && !(byItem instanceof TextError)) return byItem;
  // Entries that share an anchor must be parsed together. If the List is too large for that, the first error stands.
  const value = attempt(() => valueIn(text, span, options));
  if (value instanceof TextError) throw byItem && value instanceof TooLargeError ? byItem : value;
  return { value };
}

export function* yamlDocuments(text: string, options?: Partial<Options>): Generator<ParsedDocument> {
  const shared = { allowance: aliasAllowance(text), ...options };
  for (const span of documentSpans(text)) {
    if (span.start < span.end || span.heading) yield { ...span, format: 'yaml', ...readDocument(text, span, shared) };
  }
}
