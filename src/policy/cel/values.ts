// CEL's values. The lists and maps of a Kubernetes object are used as they are, with no copy.

import { spendSteps } from './budget.ts';

export class Double {
  constructor(readonly value: number) {}
}

export class Optional {
  constructor(readonly value: Value | undefined) {}
}

export const NONE = new Optional(undefined);

/** A value of a type that is one whole number inside. Times and quantities count billionths. */
export abstract class Measure {
  abstract readonly type: string;
  constructor(readonly nanos: bigint) {}
}

export class TypeValue {
  constructor(readonly name: string) {}
}

export type MapKey = string | bigint | boolean;
export type List = readonly Element[];
export type MapValue = { readonly [key: string]: Element | undefined } | Map<MapKey, Value>;

/** An `int` is a bigint. */
export type Value = null | boolean | bigint | string | Double | List | MapValue | Optional | Measure | TypeValue;

/** What a list or map holds. A plain number comes from JSON, and `fromElement` gives it its CEL type. */
export type Element = Value | number;

/** CEL absorbs errors in `||`, `&&` and the macros, so this carries no stack trace, which is slow to make. */
export class EvaluationError {
  constructor(readonly message: string) {}
}

export function fail(message: string): never {
  throw new EvaluationError(message);
}

export function noOverload(detail?: string): never {
  return fail(detail ? `no such overload: ${detail}` : 'no such overload');
}

export function fromElement(element: Element): Value {
  if (typeof element !== 'number') return element;
  return Number.isInteger(element) && Math.abs(element) < 2 ** 63 ? BigInt(element) : new Double(element);
}

export function fitsInt(value: bigint): boolean {
  return BigInt.asIntN(64, value) === value;
}

export function checkedInt(value: bigint): bigint {
  return fitsInt(value) ? value : fail('integer overflow');
}

export function isList(value: Element | undefined): value is List {
  return Array.isArray(value);
}

export function isMap(value: Element | undefined): value is MapValue {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === Map.prototype || prototype === null;
}

/** Returns undefined if the map has no such key. */
export function lookUp(map: MapValue, key: Value): Value | undefined {
  if (map instanceof Map) return map.get((key instanceof Double ? fromElement(key.value) : key) as MapKey);
  // `constructor` is a valid label key.
  const element = typeof key === 'string' && Object.hasOwn(map, key) ? map[key] : undefined;
  return element === undefined ? undefined : fromElement(element);
}

export function keysOf(map: MapValue): MapKey[] {
  const keys = map instanceof Map ? [...map.keys()] : Object.keys(map);
  // The runtime sorts the keys of a large object each time.
  spendSteps(keys.length * (keys.length > 100 ? 30 : 1));
  return keys;
}

export function typeNameOf(value: Value): string {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'bigint') return 'int';
  if (typeof value === 'boolean') return 'bool';
  if (value === null) return 'null_type';
  if (isList(value)) return 'list';
  if (value instanceof Double) return 'double';
  if (value instanceof Measure) return value.type;
  if (value instanceof Optional) return 'optional_type';
  return value instanceof TypeValue ? 'type' : 'map';
}

const SURROGATE = /[\ud800-\udfff]/;

/** CEL counts code points, where JavaScript counts UTF-16 units. The two differ only if this is true. */
export function hasSurrogates(text: string): boolean {
  return SURROGATE.test(text);
}

export function codePointsOf(text: string): string | string[] {
  if (!hasSurrogates(text)) return text;
  spendSteps(text.length * 3);
  return [...text];
}

/** A double as Go's `%g` writes it. */
export function formatDouble(value: number): string {
  if (Number.isNaN(value)) return 'NaN';
  if (!Number.isFinite(value)) return value > 0 ? '+Inf' : '-Inf';
  if (value === 0) return Object.is(value, -0) ? '-0' : '0';
  const plain = Math.abs(value) >= 1e-4 && Math.abs(value) < 1e6;
  return plain ? String(value) : value.toExponential().replace(/e([+-])(\d)$/, 'e$10$2');
}
