import * as z from 'zod';
import { orList, show } from '../kube/format.ts';
import { child, isAbsent, isObject, type Json, listAt, textAt } from '../kube/json.ts';
import type { Problem } from './rule.ts';

/** Judges a value that is present. `field` is its name in messages, such as `status.conditions[0].type`. */
export type Check = (value: Json, field: string) => Problem[];

const MAX_INT32 = 2 ** 31 - 1;
const TIME = z.iso.datetime({ offset: true });

export function deny(message: string, value?: Json): Problem {
  return { severity: 'deny', message, value };
}

export function warn(message: string): Problem {
  return { severity: 'warn', message };
}

export function expecting(expected: string, fits: (value: Json) => boolean): Check {
  return (value, field) => (fits(value) ? [] : [deny(`${field} is ${show(value)}; expected ${expected}`, value)]);
}

function isCount(value: Json): value is number {
  return typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= MAX_INT32;
}

export const text: Check = expecting('a string', (value) => typeof value === 'string');
export const flag: Check = expecting('true or false', (value) => typeof value === 'boolean');
export const counter: Check = expecting(`a whole number from 0 to ${MAX_INT32}`, isCount);
export const time: Check = expecting(
  'an RFC 3339 time, such as 2024-05-15T15:01:15Z',
  (value) => TIME.safeParse(value).success,
);
const anObject: Check = expecting('an object', isObject);
const aList: Check = expecting('a list', Array.isArray);

export function oneOf(allowed: readonly string[]): Check {
  return expecting(orList(allowed.map(show)), (value) => typeof value === 'string' && allowed.includes(value));
}

export function ifPresent(check: Check, value: Json | undefined, field: string): Problem[] {
  return isAbsent(value) ? [] : check(value, field);
}

/** Checks the known fields of an object. Unknown and absent ones are always fine. */
export function fields(checks: Readonly<Record<string, Check>>): Check {
  const entries = Object.entries(checks);
  return (value, field) => {
    const problems = anObject(value, field);
    for (const [key, check] of entries) {
      const found = child(value, key);
      if (!isAbsent(found)) for (const problem of check(found, `${field}.${key}`)) problems.push(problem);
    }
    return problems;
  };
}

export function listOf(check: Check): Check {
  return (value, field) =>
    Array.isArray(value) ? value.flatMap((entry, index) => check(entry, `${field}[${index}]`)) : aList(value, field);
}

/** Writers omit zeros. A malformed counter reads as NaN, which fails every comparison, so it is reported only once. */
export function countAt(status: Json | undefined, key: string): number {
  const value = child(status, key) ?? 0;
  return isCount(value) ? value : Number.NaN;
}

export function repeatedConditions(status: Json | undefined): Problem[] {
  const counts = new Map<string, number>();
  for (const condition of listAt(status, ['conditions'])) {
    const type = textAt(condition, ['type']);
    if (type) counts.set(type, (counts.get(type) ?? 0) + 1);
  }
  return [...counts]
    .filter(([, count]) => count > 1)
    .map(([type, count]) => deny(`status.conditions has type ${show(type)} ${count} times; expected each type once`));
}
