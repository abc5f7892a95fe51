// JSON values one after another, as kubectl takes them. JSON.parse is some fifty times faster than reading them as YAML.

import type { Location, ParsedDocument } from './document.ts';
import { MAX_DEPTH, MAX_YAML_LENGTH, tooDeep } from './limits.ts';
import { TextError } from './source.ts';

/** The depth at which the entries of a List's `items` open and close. */
const ITEM_DEPTH = 2;

function stringEnd(text: string, opening: number): number {
  let offset = opening + 1;
  while (offset < text.length && text[offset] !== '"') offset += text[offset] === '\\' ? 2 : 1;
  return offset + 1;
}

/** Each bracket of one value, with the depth outside it and the offset of the last string before it. */
function* brackets(text: string, start: number): Generator<{ offset: number; depth: number; key: number }> {
  const marks = /["{}[\]]/g;
  let [depth, key] = [0, start];
  marks.lastIndex = start;
  while (marks.test(text)) {
    const offset = marks.lastIndex - 1;
    const mark = text[offset];
    if (mark === '"') [key, marks.lastIndex] = [offset, stringEnd(text, offset)];
    else yield { offset, key, depth: mark === '{' || mark === '[' ? depth++ : --depth };
    if (depth > MAX_DEPTH) throw tooDeep(offset);
    if (depth === 0) return;
  }
}

function outline(text: string, start: number): { end: number; items: Location[] } {
  const bounds: number[] = [];
  let [end, inItems] = [text.length, false];
  for (const { offset, depth, key } of brackets(text, start)) {
    if (depth === 0 && offset > start) end = offset + 1;
    if (depth === ITEM_DEPTH - 1) inItems = text[offset] === '[' && text.startsWith('"items"', key);
    if (depth === ITEM_DEPTH && inItems) bounds.push(offset);
  }
  const items = bounds.flatMap((opening, index) =>
    index % 2 ? [] : [{ span: { start: opening, end: (bounds[index + 1] ?? opening) + 1 }, path: [] }],
  );
  return { end, items };
}

/** Keeps only the cause from the message of JSON.parse, which quotes input that may be a Secret. */
function syntaxError({ message }: SyntaxError, start: number): TextError {
  const [, cause, position] = /^(.*?) (?:in|after) JSON at position (\d+)/.exec(message) ?? [];
  return new TextError(
    start + Number(position ?? 0),
    `not valid JSON: ${cause ?? 'a mistake in the value that starts here'}`,
  );
}

function nextValue(text: string, from: number): number {
  const filled = /\S/g;
  filled.lastIndex = from;
  return filled.exec(text)?.index ?? text.length;
}

/** Returns undefined if the text is not JSON: YAML may start with a brace too. */
export function jsonDocuments(text: string): ParsedDocument[] | undefined {
  const documents: ParsedDocument[] = [];
  let start = nextValue(text, 0);
  while (text[start] === '{') {
    const { end, items } = outline(text, start);
    try {
      documents.push({ start, end, items, format: 'json', heading: '', value: JSON.parse(text.slice(start, end)) });
    } catch (error) {
      if (!documents.length && end - start <= MAX_YAML_LENGTH) return undefined;
      throw syntaxError(error as SyntaxError, start);
    }
    start = nextValue(text, end);
  }
  return documents.length && start === text.length ? documents : undefined;
}
