// CEL's string functions, and the string library in the version that Kubernetes uses. Positions count code points.

import { spendCost, spendOnText, spendSteps, traversalCost } from '../budget.ts';
import { codePointsOf, fail, type List, typeNameOf } from '../values.ts';
import { type Overload, overload } from './overload.ts';

const onePass = (text: string): number => traversalCost(text.length);
const twoPasses = (text: string): number => traversalCost(text.length * 2);
const searchCost = (text: string): number => Math.floor(text.length / 10);

/** What Go counts as white space. */
const SPACE = /[\t-\r \u0085\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]/;
const ESCAPES: Record<string, string> = {
  '\x07': 'a',
  '\b': 'b',
  '\f': 'f',
  '\n': 'n',
  '\r': 'r',
  '\t': 't',
  '\v': 'v',
  '\\': '\\',
  '"': '"',
};

export function trimSpace(text: string): string {
  let [start, end] = [0, text.length];
  while (start < end && SPACE.test(text.charAt(start))) start++;
  while (start < end && SPACE.test(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

export function quote(text: string): string {
  spendSteps(text.length * 4);
  return `"${Array.from(text, (character) => (ESCAPES[character] ? `\\${ESCAPES[character]}` : character)).join('')}"`;
}

function trim(text: string): string {
  spendSteps(text.length * 2);
  return trimSpace(text);
}

function changeCase(text: string, letters: RegExp, change: (text: string) => string): string {
  if (Buffer.byteLength(text) === text.length) return change(text);
  spendSteps(text.length * 5);
  return text.replace(letters, change);
}

function slice(points: string | string[], start: number, end?: number): string {
  const part = points.slice(start, end);
  return typeof part === 'string' ? part : part.join('');
}

function position(index: bigint, length: number): number {
  return index < 0 || index > length ? fail(`index out of range: ${index}`) : Number(index);
}

function substring(text: string, start: bigint, end?: bigint): string {
  const points = codePointsOf(text);
  if (end !== undefined && start > end) return fail(`invalid substring range. start: ${start}, end: ${end}`);
  return slice(points, position(start, points.length), end === undefined ? end : position(end, points.length));
}

function charAt(text: string, index: bigint): string {
  const points = codePointsOf(text);
  return points[position(index, points.length)] ?? '';
}

function search(method: 'indexOf' | 'lastIndexOf', text: string, part: string, from?: bigint): bigint {
  const points = codePointsOf(text);
  if (!part) return from ?? BigInt(method === 'indexOf' ? 0 : points.length);
  if (from !== undefined && from < 0) return fail(`index out of range: ${from}`);
  if (from !== undefined && from >= points.length) return -1n;
  // Searching backwards compares at every position.
  if (method === 'lastIndexOf') spendOnText(text.length * part.length);
  const found = text[method](part, from === undefined ? from : slice(points, 0, Number(from)).length);
  return BigInt(found < 0 ? found : codePointsOf(text.slice(0, found)).length);
}

/** At most `limit` parts, of which the last holds the rest. A negative limit is none. */
function split(text: string, separator: string, limit = -1n): string[] {
  if (!separator) spendSteps(text.length * 2);
  // The limit keeps a long run of separators from taking long before it is charged for.
  const parts = separator ? text.split(separator, 2_000_000) : [...text];
  spendSteps(parts.length * 3);
  if (limit < 0 || limit >= parts.length) return parts;
  return limit ? [...parts.slice(0, Number(limit) - 1), parts.slice(Number(limit) - 1).join(separator)] : [];
}

function replace(text: string, old: string, replacement: string, limit = -1n): string {
  const parts = old ? split(text, old) : ['', ...split(text, ''), ''];
  const count = limit < 0 ? parts.length : Number(limit) + 1;
  spendOnText(Math.min(count, parts.length) * replacement.length);
  return [parts.slice(0, count).join(replacement), ...parts.slice(count)].join(old);
}

function join(list: List, separator = ''): string {
  let length = list.length * separator.length;
  for (const item of list) {
    if (typeof item !== 'string')
      return fail(`join: invalid input: ${typeof item === 'object' ? typeNameOf(item) : item}`);
    length += item.length;
  }
  spendSteps(list.length * 3);
  spendCost(traversalCost(length * 2));
  return list.join(separator);
}

export const STRINGS: Overload[] = [
  overload(
    '.contains(string, string): bool',
    (text: string, part: string) => text.includes(part),
    (text: string, part: string) => onePass(text) * onePass(part),
  ),
  overload('.startsWith(string, string): bool', (text: string, part: string) => text.startsWith(part), onePass),
  overload('.endsWith(string, string): bool', (text: string, part: string) => text.endsWith(part), onePass),
  overload('.charAt(string, int): string', charAt),
  ...(['indexOf', 'lastIndexOf'] as const).flatMap((method) =>
    ['', ', int'].map((from) =>
      overload(`.${method}(string, string${from}): int`, search.bind(null, method), searchCost),
    ),
  ),
  overload(
    '.lowerAscii(string): string',
    (text: string) => changeCase(text, /[A-Z]+/g, (part) => part.toLowerCase()),
    onePass,
  ),
  overload(
    '.upperAscii(string): string',
    (text: string) => changeCase(text, /[a-z]+/g, (part) => part.toUpperCase()),
    onePass,
  ),
  overload('.replace(string, string, string): string', replace, twoPasses),
  overload('.replace(string, string, string, int): string', replace, twoPasses),
  overload('.split(string, string): list<string>', split, twoPasses),
  overload('.split(string, string, int): list<string>', split, twoPasses),
  overload('.substring(string, int): string', substring, onePass),
  overload('.substring(string, int, int): string', substring, onePass),
  overload('.trim(string): string', trim, onePass),
  overload('.join(list<string>): string', join),
  overload('.join(list<string>, string): string', join),
  overload('strings.quote(string): string', quote, onePass),
];
