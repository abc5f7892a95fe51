// `int()`, `double()`, `string()`, `bool()`, `dyn()` and `type()`, which read and write text as Go does.

import { spendSteps } from '../budget.ts';
import { Double, fail, fitsInt, formatDouble, TypeValue, typeNameOf, type Value } from '../values.ts';
import { type Overload, overload } from './overload.ts';

function cannotConvert(type: string): never {
  return fail(`type conversion error from 'string' to '${type}'`);
}

function parseInteger(text: string): bigint {
  const [, sign, digits] = /^([+-]?)0*(\d{1,19})$/.exec(text) ?? [];
  spendSteps(20 + text.length * 4);
  const value = digits && BigInt(sign + digits);
  return typeof value === 'bigint' && fitsInt(value) ? value : cannotConvert('int');
}

function parseDouble(text: string): number {
  spendSteps(20 + text.length);
  if (/^[+-]?inf(inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  if (/^nan$/i.test(text)) return Number.NaN;
  const value = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : Number.NaN;
  return Number.isFinite(value) ? value : cannotConvert('double');
}

function parseBool(text: string): boolean {
  if (['1', 't', 'T', 'true', 'TRUE', 'True'].includes(text)) return true;
  return ['0', 'f', 'F', 'false', 'FALSE', 'False'].includes(text) ? false : cannotConvert('bool');
}

function truncate({ value }: Double): bigint {
  return Math.abs(value) < 2 ** 63 ? BigInt(Math.trunc(value)) : fail('integer overflow');
}

export const CONVERSIONS: Overload[] = [
  ...['int', 'double', 'string', 'bool', 'timestamp', 'duration'].map((type) =>
    overload(`${type}(${type}): ${type}`, (value: Value) => value),
  ),
  overload('dyn(A): dyn', (value: Value) => value),
  overload('type(A): type<A>', (value: Value) => new TypeValue(typeNameOf(value))),
  overload('int(double): int', truncate),
  overload('int(string): int', parseInteger),
  overload('double(int): double', (value: bigint) => new Double(Number(value))),
  overload('double(string): double', (text: string) => new Double(parseDouble(text))),
  overload('bool(string): bool', parseBool),
  overload('string(int): string', String),
  overload('string(bool): string', String),
  overload('string(double): string', ({ value }: Double) => formatDouble(value)),
];
