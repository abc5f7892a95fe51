// Kubernetes' list library, and CEL's set library.

import { spendSteps } from '../budget.ts';
import { compare, equal, isOrdered } from '../compare.ts';
import {
  checkedInt,
  Double,
  type Element,
  fail,
  fromElement,
  type List,
  NONE,
  noOverload,
  Optional,
  typeNameOf,
  type Value,
} from '../values.ts';
import { type Overload, overload } from './overload.ts';
import { Duration, durationOf } from './time.ts';

const onePass = (list: List): number => list.length;
const allPairs = (a: List, b: List): number => 1 + a.length * b.length;

/** The server takes items of different types for equal here. */
function looseOrder(a: Element, b: Element): number {
  if (!isOrdered(a) || !isOrdered(b)) return noOverload();
  const [first, second] = [a, b].map((item) => typeNameOf(fromElement(item)).replace('double', 'int'));
  spendSteps(10);
  return first === second ? compare(a, b) : 0;
}

function extreme(name: string, list: List, replaceAt: number): Value {
  if (!list.length) return fail(`${name} called on empty list`);
  return fromElement(list.reduce((best, item) => (looseOrder(best, item) === replaceAt ? item : best)));
}

function add(total: Value, item: Element): Value {
  const value = fromElement(item);
  spendSteps(5);
  if (typeof total === 'bigint' && typeof value === 'bigint') return checkedInt(total + value);
  if (total instanceof Double && value instanceof Double) return new Double(total.value + value.value);
  return total instanceof Duration && value instanceof Duration ? durationOf(total.nanos + value.nanos) : noOverload();
}

function optionalItem(item: Element | undefined): Optional {
  return item === undefined ? NONE : new Optional(fromElement(item));
}

const indexOf = (list: List, item: Element): number => list.findIndex((each) => equal(each, item));
const containsAll = (list: List, items: List): boolean => items.every((item) => indexOf(list, item) >= 0);

export const LISTS: Overload[] = [
  ...['int', 'double', 'bool', 'duration', 'timestamp', 'string'].flatMap((type) => [
    overload(
      `.isSorted(list<${type}>): bool`,
      (list: List) => list.every((item, index) => !index || looseOrder(list[index - 1] as Element, item) < 1),
      onePass,
    ),
    overload(`.min(list<${type}>): ${type}`, (list: List) => extreme('min', list, 1), onePass),
    overload(`.max(list<${type}>): ${type}`, (list: List) => extreme('max', list, -1), onePass),
  ]),
  ...Object.entries({ int: 0n, double: new Double(0), duration: new Duration(0n) }).map(([type, zero]) =>
    overload(`.sum(list<${type}>): ${type}`, (list: List) => list.reduce<Value>(add, zero), onePass),
  ),
  overload('.indexOf(list<A>, A): int', (list: List, item: Value) => BigInt(indexOf(list, item)), onePass),
  overload(
    '.lastIndexOf(list<A>, A): int',
    (list: List, item: Value) => BigInt(list.findLastIndex((each) => equal(each, item))),
    onePass,
  ),
  overload('.first(list<A>): optional<A>', (list: List) => optionalItem(list[0])),
  overload('.last(list<A>): optional<A>', (list: List) => optionalItem(list.at(-1))),
  overload('sets.contains(list<A>, list<A>): bool', containsAll, allPairs),
  overload(
    'sets.equivalent(list<A>, list<A>): bool',
    (a: List, b: List) => containsAll(a, b) && containsAll(b, a),
    (a: List, b: List) => 2 * allPairs(a, b),
  ),
  overload(
    'sets.intersects(list<A>, list<A>): bool',
    (a: List, b: List) => a.some((item) => indexOf(b, item) >= 0),
    allPairs,
  ),
];
