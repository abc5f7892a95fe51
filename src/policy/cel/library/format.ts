// `'%s has %d'.format([name, count])`, in the version that Kubernetes uses.

import { spendOnText, spendSteps, traversalCost } from '../budget.ts';
import { ExpressionError } from '../parser.ts';
import type { Expr, ExprOf } from '../syntax.ts';
import type { CelType } from '../types.ts';
import {
  Double,
  fail,
  formatDouble,
  fromElement,
  isList,
  isMap,
  keysOf,
  type List,
  lookUp,
  TypeValue,
  typeNameOf,
  type Value,
} from '../values.ts';
import { type Overload, overload } from './overload.ts';
import { quote } from './strings.ts';
import { Duration, formatTime, Timestamp } from './time.ts';

const CLAUSE = /%(?:%|(?:\.(\d+))?(.?))/gs;

const HEX = { types: /^(int|string)$/, expects: 'only integers, byte buffers, and strings can be formatted as hex' };

/** The types that each verb takes, and the server's words for another type. */
const VERBS: Record<string, { types: RegExp; expects: string }> = {
  s: {
    types: /^(string|bool|int|double|list|map|null_type|type|google.*)$/,
    expects:
      'string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, types, durations, and timestamps',
  },
  d: { types: /^int$/, expects: 'decimal clause can only be used on integers' },
  f: { types: /^double$/, expects: 'fixed-point clause can only be used on doubles' },
  b: { types: /^(int|bool)$/, expects: 'only integers and bools can be formatted as binary' },
  o: { types: /^int$/, expects: 'octal clause can only be used on integers' },
  x: HEX,
  X: HEX,
};
const BASES: Record<string, number> = { d: 10, b: 2, o: 8, x: 16, X: 16 };

function escaped(character: string): string {
  spendSteps(20);
  const hex = (character.codePointAt(0) as number).toString(16);
  if (character < '\x80') return `\\x${hex.padStart(2, '0')}`;
  return hex.length > 4 ? `\\U${hex.padStart(8, '0')}` : `\\u${hex.padStart(4, '0')}`;
}

/** A member of a list or map, which is written as a CEL literal. */
function memberText(value: Value): string {
  if (typeof value === 'string') return quote(value).replace(/[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu, escaped);
  if (value instanceof Double)
    return Number.isFinite(value.value) ? value.value.toFixed(6) : `"${formatDouble(value.value)}"`;
  if (value instanceof Timestamp) return `timestamp("${formatTime(value)}")`;
  return value instanceof Duration ? `duration("${formatTime(value)}")` : plainText(value);
}

function keyText(key: Value): string {
  if (typeof key !== 'object') return memberText(key);
  return fail(`error during formatting: no formatting function for map key of type ${typeNameOf(key)}`);
}

function plainText(value: Value): string {
  spendSteps(120);
  if (isList(value)) return `[${value.map((item) => memberText(fromElement(item))).join(', ')}]`;
  if (isMap(value)) {
    const pairs = keysOf(value).map((key) => [keyText(key), memberText(lookUp(value, key) as Value)] as const);
    return `{${pairs
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map((pair) => pair.join(':'))
      .join(', ')}}`;
  }
  if (value instanceof Double) return formatDouble(value.value);
  if (value instanceof Timestamp || value instanceof Duration) return formatTime(value);
  if (value instanceof TypeValue) return value.name;
  return typeof value !== 'object' || value === null
    ? String(value)
    : fail(`error during formatting: no formatting function for ${typeNameOf(value)}`);
}

function fixedText({ value }: Double, precision: number): string {
  spendSteps(5000);
  const digits = Math.min(precision, 20);
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits, roundingMode: 'halfEven' } as const;
  // Given a number, Intl would round its shortest spelling instead of its exact value.
  return new Intl.NumberFormat('en-US', options).format(value.toFixed(60) as `${number}`);
}

function clauseText(verb: string, precision: string, value: Value): string {
  const type = typeNameOf(value);
  const { types, expects } =
    VERBS[verb] ?? fail(`could not parse formatting clause: unrecognized formatting clause "${verb}"`);
  if (!types.test(type)) return fail(`error during formatting: ${expects}, was given ${type}`);
  if (verb === 's') return plainText(value);
  if (value instanceof Double) return fixedText(value, Number(precision));
  const digits =
    typeof value === 'string' ? Buffer.from(value).toString('hex') : BigInt(value as bigint).toString(BASES[verb]);
  return verb === 'X' ? digits.toUpperCase() : digits;
}

function format(template: string, args: List): string {
  let next = 0;
  return template.replace(CLAUSE, (clause, precision = '6', verb = '') => {
    spendSteps(20);
    if (clause === '%%') return '%';
    const arg = args[next++];
    const text =
      arg === undefined ? fail(`index ${next - 1} out of range`) : clauseText(verb, precision, fromElement(arg));
    spendOnText(text.length);
    return text;
  });
}

function namesIn({ name, params }: CelType): string[] {
  return name === 'type' ? [name] : [name, ...params.flatMap(namesIn)];
}

/** The server checks a literal template against a literal list of arguments when it loads a policy. */
export function checkFormatCall(
  { args: [template, list], offset }: ExprOf<'call'>,
  typeAt: (expr: Expr) => CelType,
): void {
  if (template?.kind !== 'literal' || list?.kind !== 'list') return;
  const clauses = [...String(template.value).matchAll(CLAUSE)].filter(([clause]) => clause !== '%%');
  if (clauses.length !== list.entries.length) {
    throw new ExpressionError(`format() has ${clauses.length} clauses but ${list.entries.length} arguments`, offset);
  }
  for (const [index, [clause, , verb = '']] of clauses.entries()) {
    const arg = list.entries[index]?.value as Expr;
    if (!VERBS[verb]) throw new ExpressionError(`the format clause ${clause} is unknown or not supported`, offset);
    const { types } = VERBS[verb];
    const name = namesIn(typeAt(arg)).find((each) => each !== 'dyn' && !types.test(each));
    if (name) throw new ExpressionError(`${clause} cannot format a ${name}`, arg.offset);
  }
}

export const FORMAT: Overload[] = [
  overload('.format(string, list<dyn>): string', format, (template: string) => traversalCost(template.length)),
];
