import { type CelType, parseTypes } from '../types.ts';
import type { Value } from '../values.ts';

/** One form of a function. Its arguments are checked against `params` before `cost` and `run` see them. */
export interface Overload {
  /** A method's name starts with a dot, and its receiver is the first parameter. */
  name: string;
  params: CelType[];
  result: CelType;
  /** Absent for what operators.ts evaluates. */
  run: ((...args: never[]) => Value) | undefined;
  /** What the API server charges for the call. Default: 1. */
  cost: ((...args: never[]) => number) | undefined;
}

/** Takes a signature such as `size(list<A>): int`, or `.contains(string, string): bool` for a method. */
export function overload(signature: string, run?: Overload['run'], cost?: Overload['cost']): Overload {
  const [, name = '', params = '', result = ''] = /^(.+)\((.*)\): (.+)$/.exec(signature) ?? [];
  return { name, params: parseTypes(params), result: parseTypes(result)[0] as CelType, run, cost };
}
