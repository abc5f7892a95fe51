// CEL's operators, `size`, and optional values.

import { spendSteps } from '../budget.ts';
import {
  checkedInt,
  codePointsOf,
  Double,
  fail,
  isList,
  isMap,
  keysOf,
  type List,
  type MapValue,
  Measure,
  NONE,
  Optional,
  type Value,
} from '../values.ts';
import { type Overload, overload } from './overload.ts';

/** In the order that the server tries them, which settles the type of an empty list's items. */
const ORDERED_TYPES = ['bool', 'int', 'double', 'string', 'timestamp', 'duration'];
const COMPARABLE = [...ORDERED_TYPES.map((type) => `${type}, ${type}`), 'int, double', 'double, int'];

function arithmetic(
  operator: string,
  onInts: (a: bigint, b: bigint) => bigint,
  onDoubles: (a: number, b: number) => number,
): Overload[] {
  return [
    overload(
      `_${operator}_(double, double): double`,
      (a: Double, b: Double) => new Double(onDoubles(a.value, b.value)),
    ),
    overload(`_${operator}_(int, int): int`, (a: bigint, b: bigint) => checkedInt(onInts(a, b))),
  ];
}

function remainder(a: bigint, b: bigint): bigint {
  if (!b) return fail('modulus by zero');
  checkedInt(a / b);
  return a % b;
}

function concatenate(a: List, b: List): List {
  spendSteps(a.length + b.length);
  return a.concat(b);
}

function isZero(value: Value): boolean {
  if (isList(value)) return !value.length;
  if (isMap(value)) return !keysOf(value).length;
  if (value instanceof Measure) return value.type === 'google.protobuf.Duration' && !value.nanos;
  return value instanceof Double ? value.value === 0 : !value;
}

function present(list: List): Value[] {
  spendSteps(list.length * 3);
  return list.flatMap((item) => {
    if (!(item instanceof Optional)) return fail('expected a list of optional values');
    return item.value === undefined ? [] : [item.value];
  });
}

export const STANDARD: Overload[] = [
  overload('_&&_(bool, bool): bool'),
  overload('_||_(bool, bool): bool'),
  overload('_?_:_(bool, A, A): A'),
  overload('_==_(A, A): bool'),
  overload('_!=_(A, A): bool'),
  ...['<', '<=', '>', '>='].flatMap((operator) => COMPARABLE.map((pair) => overload(`_${operator}_(${pair}): bool`))),
  overload('@in(A, list<A>): bool'),
  overload('@in(A, map<A, B>): bool'),
  overload('_[_](list<A>, int): A'),
  overload('_[_](map<A, B>, A): B'),
  overload('_[_](optional<list<A>>, int): optional<A>'),
  overload('_[_](optional<map<A, B>>, A): optional<B>'),
  overload('_[?_](list<A>, int): optional<A>'),
  overload('_[?_](optional<list<A>>, int): optional<A>'),
  overload('_[?_](map<A, B>, A): optional<B>'),
  overload('_[?_](optional<map<A, B>>, A): optional<B>'),

  overload('!_(bool): bool', (value: boolean) => !value),
  overload('-_(int): int', (value: bigint) => checkedInt(-value)),
  overload('-_(double): double', ({ value }: Double) => new Double(-value)),
  ...arithmetic(
    '+',
    (a, b) => a + b,
    (a, b) => a + b,
  ),
  ...arithmetic(
    '-',
    (a, b) => a - b,
    (a, b) => a - b,
  ),
  ...arithmetic(
    '*',
    (a, b) => a * b,
    (a, b) => a * b,
  ),
  ...arithmetic(
    '/',
    (a, b) => (b ? a / b : fail('division by zero')),
    (a, b) => a / b,
  ),
  overload('_%_(int, int): int', remainder),
  overload('_+_(string, string): string', (a: string, b: string) => a + b),
  overload('_+_(list<A>, list<A>): list<A>', concatenate),

  ...['size', '.size'].flatMap((name) => [
    overload(`${name}(list<A>): int`, (list: List) => BigInt(list.length)),
    overload(`${name}(string): int`, (text: string) => BigInt(codePointsOf(text).length)),
    overload(`${name}(map<A, B>): int`, (map: MapValue) => BigInt(keysOf(map).length)),
  ]),

  overload('optional.of(A): optional<A>', (value: Value) => new Optional(value)),
  overload('optional.ofNonZeroValue(A): optional<A>', (value: Value) => (isZero(value) ? NONE : new Optional(value))),
  overload('optional.none(): optional<A>', () => NONE),
  overload('optional.unwrap(list<optional<A>>): list<A>', present),
  overload('.unwrapOpt(list<optional<A>>): list<A>', present),
  overload('.hasValue(optional<A>): bool', ({ value }: Optional) => value !== undefined),
  overload('.value(optional<A>): A', ({ value }: Optional) =>
    value === undefined ? fail('optional.none() dereference') : value,
  ),
  overload('.or(optional<A>, optional<A>): optional<A>'),
  overload('.orValue(optional<A>, A): A'),
];
