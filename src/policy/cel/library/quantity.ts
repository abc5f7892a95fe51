// Kubernetes' resource quantities, such as `500m` and `2Gi`.

import { spendSteps, traversalCost } from '../budget.ts';
import { compare } from '../compare.ts';
import { QUANTITY } from '../types.ts';
import { Double, fail, fitsInt, Measure } from '../values.ts';
import { type Overload, overload } from './overload.ts';

const BILLION = 10n ** 9n;
const MAX_BINARY = (2n ** 63n - 1n) * BILLION;
/** Far beyond any real quantity, and small enough to compute with at once. */
const MAX_DIGITS = 1000;
const DECIMAL: Record<string, number> = { n: -9, u: -6, m: -3, '': 0, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const BINARY: Record<string, number> = { Ki: 10, Mi: 20, Gi: 30, Ti: 40, Pi: 50, Ei: 60 };
const SYNTAX = /^([+-]?)(\d*)(?!\d)(?:\.(\d*)(?!\d))?([eEinumkKMGTP]*[-+]?\d*)$/;
const BAD_SYNTAX = "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'";

class Quantity extends Measure {
  readonly type = QUANTITY;
  constructor(
    nanos: bigint,
    /** The server's `isInteger` goes by how a quantity is written: `1000m` and `1.5Gi` are not integers. */
    readonly writtenWhole: boolean,
  ) {
    super(nanos);
  }
}

/** `digits` times ten to the `exponent`, in billionths, rounded up. */
function toNanos(digits: bigint, exponent: number): bigint {
  const power = 10n ** BigInt(Math.abs(exponent + 9));
  return exponent >= -9 ? digits * power : (digits + power - 1n) / power;
}

function exponentOf(suffix: string): number {
  return DECIMAL[suffix] ?? Number(/^[eE]([-+]?\d+)$/.exec(suffix)?.[1]);
}

/** Returns the cause if the text is not a quantity. */
function parse(text: string): Quantity | string {
  spendSteps(100 + text.length * 10);
  const [, sign, padded, fraction = '', suffix = ''] = SYNTAX.exec(text) ?? [];
  if (padded === undefined || !text || text.length > MAX_DIGITS) return BAD_SYNTAX;
  const bits = BINARY[suffix];
  const exponent = bits ? 0 : exponentOf(suffix);
  if (!(Math.abs(exponent) <= MAX_DIGITS)) return "unable to parse quantity's suffix";
  spendSteps(Math.abs(exponent));

  const whole = padded.replace(/^0+/, '') || '0';
  const nanos = toNanos(BigInt(whole + fraction) << BigInt(bits ?? 0), exponent - fraction.length);
  const capped = bits && nanos > MAX_BINARY ? MAX_BINARY : nanos;
  const maxDigits = bits ? 14 - bits * 0.3 : 18;
  const writtenWhole = exponent >= fraction.length && whole.length + fraction.length <= maxDigits;
  return new Quantity(sign === '-' ? -capped : capped, writtenWhole);
}

function quantityOf(text: string): Quantity {
  const parsed = parse(text);
  return typeof parsed === 'string' ? fail(parsed) : parsed;
}

function isInteger({ nanos, writtenWhole }: Quantity): boolean {
  return writtenWhole && fitsInt(nanos / BILLION);
}

function add(a: Quantity, other: Quantity | bigint, sign: bigint): Quantity {
  const b = typeof other === 'bigint' ? new Quantity(other * BILLION, true) : other;
  return new Quantity(a.nanos + sign * b.nanos, a.writtenWhole && b.writtenWhole);
}

const onePass = (text: string): number => traversalCost(text.length);

export const QUANTITIES: Overload[] = [
  overload('quantity(string): quantity', quantityOf, onePass),
  overload('isQuantity(string): bool', (text: string) => typeof parse(text) !== 'string', onePass),
  overload('sign(quantity): int', ({ nanos }: Quantity) => BigInt(compare(nanos, 0n))),
  overload('.isGreaterThan(quantity, quantity): bool', (a: Quantity, b: Quantity) => a.nanos > b.nanos),
  overload('.isLessThan(quantity, quantity): bool', (a: Quantity, b: Quantity) => a.nanos < b.nanos),
  overload('.compareTo(quantity, quantity): int', (a: Quantity, b: Quantity) => BigInt(compare(a, b))),
  overload('.isInteger(quantity): bool', isInteger),
  overload('.asInteger(quantity): int', (a: Quantity) =>
    isInteger(a) ? a.nanos / BILLION : fail('cannot convert value to integer'),
  ),
  overload('.asApproximateFloat(quantity): double', ({ nanos }: Quantity) => new Double(Number(`${nanos}e-9`))),
  ...['quantity', 'int'].flatMap((type) => [
    overload(`.add(quantity, ${type}): quantity`, (a: Quantity, b: Quantity | bigint) => add(a, b, 1n)),
    overload(`.sub(quantity, ${type}): quantity`, (a: Quantity, b: Quantity | bigint) => add(a, b, -1n)),
  ]),
];
