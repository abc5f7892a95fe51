// Calls an ordinary function: evaluates the arguments, and picks the overload that their values fit.

import type { Evaluator } from './activation.ts';
import { spendCost, spendOnText, spendSteps } from './budget.ts';
import { overloadsOf } from './library/index.ts';
import type { Overload } from './library/overload.ts';
import type { Reads } from './reads.ts';
import { type CelType, isParameter } from './types.ts';
import { fromElement, isList, noOverload, typeNameOf, type Value } from './values.ts';

/** These pass a map on, or look at no more than its type. */
const READS_NO_FIELD = new Set(['dyn', 'type', '_+_', '.hasValue', '.value', 'optional.of', '.first', '.last']);

/** The types that an operator is defined for on the server. It names the operator only for other left operands. */
const OPERAND_TYPES: Record<string, RegExp> = {
  '_+_': /int|double|string|list|google/,
  '_-_': /int|double|string|google/,
  '_*_': /int|double|string|google/,
  '_/_': /int|double|string|google/,
  '_%_': /int|string|google/,
  '-_': /int|double|string|bool|google/,
  '!_': /./,
  size: /google/,
  contains: /./,
  startsWith: /./,
  endsWith: /./,
  matches: /./,
  find: /./,
  findAll: /./,
};

/** As on the server, a list is told by its first item. */
function guardFor(type: CelType): (value: Value) => boolean {
  if (type.name === 'dyn' || isParameter(type)) return () => true;
  if (type.name !== 'list') return (value) => typeNameOf(value) === type.name;
  const fitsItem = guardFor(type.params[0] as CelType);
  return (value) => isList(value) && (value[0] === undefined || fitsItem(fromElement(value[0])));
}

function mismatch(call: string, args: Value[]): never {
  const name = call.replace(/^\./, '');
  const types = args.map(typeNameOf);
  const defined = OPERAND_TYPES[name];
  if (!defined) return noOverload(`${name}(${types.join(', ')})`);
  return noOverload(defined.test(types[0] as string) ? undefined : name);
}

function noteReads(name: string, args: Value[], reads: Reads): void {
  if (name === 'size' || name === '.size') reads.keys(args[0] as Value);
  else if (!READS_NO_FIELD.has(name)) reads.whole(args);
}

export function callEvaluator(name: string, operands: Evaluator[], candidates: readonly Overload[]): Evaluator {
  // The server chooses among all of a function's overloads again, unless the checker left only one of a named function.
  const isSettled = candidates.length === 1 && !OPERAND_TYPES[name.replace(/^\./, '')];
  const choices = [...new Set(isSettled ? candidates : [...(overloadsOf(name) ?? [])])]
    .filter(({ params }) => params.length === operands.length)
    .map((overload) => ({ ...overload, guards: overload.params.map(guardFor) }));

  return (activation) => {
    const args = operands.map((operand) => operand(activation));
    if (activation.reads) noteReads(name, args, activation.reads);
    const chosen = choices.find(({ guards }) => guards.every((fits, index) => fits(args[index] as Value)));
    if (!chosen?.run) return mismatch(name, args);
    spendSteps(8);
    for (const arg of args) if (typeof arg === 'string') spendOnText(arg.length);
    spendCost(chosen.cost?.(...(args as never[])) ?? 1);
    return chosen.run(...(args as never[]));
  };
}
