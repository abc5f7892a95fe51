// Fields, keys and indexes, with the API server's words for what is missing.

import type { Reads } from './reads.ts';
import {
  Double,
  type Element,
  fail,
  formatDouble,
  fromElement,
  isList,
  isMap,
  type List,
  lookUp,
  NONE,
  Optional,
  typeNameOf,
  type Value,
} from './values.ts';

function keyText(key: Value): string {
  return key instanceof Double ? formatDouble(key.value) : String(key);
}

function itemAt(list: List, key: Value): Value | undefined {
  const index = key instanceof Double ? fromElement(key.value) : key;
  if (index instanceof Double) return fail(`unsupported index value ${keyText(index)} in list`);
  if (typeof index !== 'bigint') return fail(`unsupported index type '${typeNameOf(key)}' in list`);
  const item: Element | undefined = list[Number(index)];
  return item === undefined ? undefined : fromElement(item);
}

function find(container: Value, key: Value): Value | undefined {
  if (isMap(container)) return lookUp(container, key);
  return isList(container) ? itemAt(container, key) : undefined;
}

/** `a.?b` and `a[?b]`. */
export function accessOptional(operand: Value, key: Value, reads: Reads | undefined): Optional {
  const container = operand instanceof Optional ? operand.value : operand;
  if (container === undefined) return NONE;
  const value = find(container, key);
  reads?.field(container, key, value);
  return value === undefined ? NONE : new Optional(value);
}

/** `a.b` and `a[b]`. After an optional step, every later one is optional too. */
export function access(container: Value, key: Value, reads: Reads | undefined): Value {
  if (container instanceof Optional) return accessOptional(container, key, reads);
  const value = find(container, key);
  reads?.field(container, key, value);
  if (value !== undefined) return value;
  return fail(`${isList(container) ? 'index out of bounds' : 'no such key'}: ${keyText(key)}`);
}

/** `has(a.b)`, and `b in a` for a map. */
export function isPresent(operand: Value, key: Value, reads: Reads | undefined): boolean {
  const container = operand instanceof Optional ? operand.value : operand;
  if (container === undefined) return false;
  reads?.presence(container, key);
  return find(container, key) !== undefined;
}

export function checkedKey(key: Value): Value {
  if (typeof key !== 'object' || key instanceof Double) return key;
  return fail(`invalid qualifier type: ${typeNameOf(key)}`);
}
