// Equality and order. Numbers compare across `int` and `double`.

import { spendOnText, spendSteps } from './budget.ts';
import {
  Double,
  type Element,
  fail,
  hasSurrogates,
  isList,
  isMap,
  keysOf,
  type List,
  lookUp,
  type MapValue,
  Measure,
  noOverload,
  Optional,
  TypeValue,
} from './values.ts';

function numberOf(value: Element): number | undefined {
  if (typeof value === 'number') return value;
  if (typeof value === 'bigint') return Number(value);
  return value instanceof Double ? value.value : undefined;
}

function equalLists(left: List, right: List): boolean {
  return left.length === right.length && left.every((item, index) => equal(item, right[index] as Element));
}

function equalMaps(left: MapValue, right: MapValue): boolean {
  const keys = keysOf(left);
  spendSteps(20 + keys.length * 10);
  return (
    keys.length === keysOf(right).length && keys.every((key) => equalIfPresent(lookUp(left, key), lookUp(right, key)))
  );
}

export function equalIfPresent(left: Element | undefined, right: Element | undefined): boolean {
  return left === undefined || right === undefined ? left === right : equal(left, right);
}

function equalObjects(left: Element, right: Element): boolean {
  if (isList(left)) return isList(right) && equalLists(left, right);
  if (isMap(left)) return isMap(right) && equalMaps(left, right);
  if (left instanceof Optional) return right instanceof Optional && equalIfPresent(left.value, right.value);
  if (left instanceof Measure)
    return right instanceof Measure && left.type === right.type && left.nanos === right.nanos;
  if (left instanceof TypeValue) return right instanceof TypeValue && left.name === right.name;
  return left === right;
}

export function equal(left: Element, right: Element): boolean {
  if (typeof left === 'string') {
    spendSteps(1 + left.length / 64);
    return left === right;
  }
  spendSteps(2);
  if (typeof left === typeof right && typeof left !== 'object') return left === right;
  const number = numberOf(left);
  return number === undefined ? equalObjects(left, right) : number === numberOf(right);
}

function sign<T>(left: T, right: T): number {
  if (left === right) return 0;
  return left < right ? -1 : 1;
}

function compareStrings(left: string, right: string): number {
  spendOnText(left.length + right.length);
  if (!hasSurrogates(left) && !hasSurrogates(right)) return sign(left, right);
  spendSteps(50 + left.length + right.length);
  return Buffer.compare(Buffer.from(left), Buffer.from(right));
}

function compareNumbers(left: number | undefined, right: number | undefined): number {
  if (left === undefined || right === undefined) return noOverload();
  return Number.isNaN(left) || Number.isNaN(right) ? fail('NaN values cannot be ordered') : sign(left, right);
}

export function isOrdered(value: Element): boolean {
  if (typeof value !== 'object') return true;
  return value instanceof Double || (value instanceof Measure && value.type.startsWith('google.protobuf.'));
}

/** Returns -1, 0 or 1. */
export function compare(left: Element, right: Element): number {
  if (typeof left === 'string' && typeof right === 'string') return compareStrings(left, right);
  spendSteps(2);
  if (typeof left === typeof right && typeof left !== 'object') return sign(left, right);
  if (left instanceof Measure && right instanceof Measure && left.type === right.type) {
    return sign(left.nanos, right.nanos);
  }
  return compareNumbers(numberOf(left), numberOf(right));
}
