// Small checks of single fields, from which validating rules are built.

import * as z from 'zod';
import { fieldName, orList, show } from '../kube/format.ts';
import { at, child, isAbsent, isObject, type Json, listAt, type Path, textAt } from '../kube/json.ts';
import type { Violation } from './rule.ts';

/** Checks a value that is present. */
export type FieldCheck = (value: Json, field: Path) => Violation[];

const MAX_INT32 = 2 ** 31 - 1;
const TIME = z.iso.datetime({ offset: true });
const CONDITIONS: Path = ['status', 'conditions'];

export const STATUS_REMEDY =
  'Correct the program that writes this status. Until then, mend it with kubectl edit --subresource=status.';

export function deny(field: Path, message: string, value?: Json): Violation {
  return { field, severity: 'deny', message, value };
}

export function warn(field: Path, message: string, value?: Json): Violation {
  return { field, severity: 'warn', message, value };
}

export function expecting(expected: string, fits: (value: Json) => boolean): FieldCheck {
  return (value, field) =>
    fits(value) ? [] : [deny(field, `${fieldName(field)} is ${show(value)}; expected ${expected}`)];
}

function isCount(value: Json): value is number {
  return typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= MAX_INT32;
}

export const text: FieldCheck = expecting('a string', (value) => typeof value === 'string');
export const flag: FieldCheck = expecting('true or false', (value) => typeof value === 'boolean');
export const counter: FieldCheck = expecting(`a whole number from 0 to ${MAX_INT32}`, isCount);
export const time: FieldCheck = expecting(
  'an RFC 3339 time, such as 2024-05-15T15:01:15Z',
  (value) => TIME.safeParse(value).success,
);
const anObject: FieldCheck = expecting('an object', isObject);
const aList: FieldCheck = expecting('a list', Array.isArray);

export function oneOf(allowed: readonly string[]): FieldCheck {
  return expecting(orList(allowed.map(show)), (value) => typeof value === 'string' && allowed.includes(value));
}

/** An absent field is always fine. */
export function checkField(object: Json, field: Path, check: FieldCheck): Violation[] {
  const value = at(object, field);
  return isAbsent(value) ? [] : check(value, field);
}

/** Checks the known fields of an object. Unknown and absent ones are always fine. */
export function fields(checks: Readonly<Record<string, FieldCheck>>): FieldCheck {
  const entries = Object.entries(checks);
  return (value, field) => {
    const violations = anObject(value, field);
    for (const [key, check] of entries) {
      const found = child(value, key);
      if (!isAbsent(found)) for (const violation of check(found, [...field, key])) violations.push(violation);
    }
    return violations;
  };
}

export function listOf(check: FieldCheck): FieldCheck {
  return (value, field) =>
    Array.isArray(value) ? value.flatMap((entry, index) => check(entry, [...field, index])) : aList(value, field);
}

/** Writers omit zeros. A malformed counter reads as NaN, which fails every comparison, so it is reported only once. */
export function countAt(status: Json | undefined, key: string): number {
  const value = child(status, key) ?? 0;
  return isCount(value) ? value : Number.NaN;
}

export function repeatedConditions(object: Json): Violation[] {
  const counts = new Map<string, number>();
  for (const condition of listAt(object, CONDITIONS)) {
    const type = textAt(condition, ['type']);
    if (type) counts.set(type, (counts.get(type) ?? 0) + 1);
  }
  return [...counts]
    .filter(([, count]) => count > 1)
    .map(([type, count]) =>
      deny(CONDITIONS, `status.conditions has type ${show(type)} ${count} times; expected each type once`, [
        type,
        count,
      ]),
    );
}
