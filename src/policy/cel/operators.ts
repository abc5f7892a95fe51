// The operators and methods that decide for themselves which operands to evaluate, or how much of them they read.

import { access, accessOptional, checkedKey, isPresent } from './access.ts';
import { attempt, type Evaluator } from './activation.ts';
import { spendCost, traversalCost } from './budget.ts';
import { compare, equal, isOrdered } from './compare.ts';
import { EvaluationError, isList, isMap, noOverload, Optional, type Value } from './values.ts';

type Operands = [Evaluator, Evaluator, Evaluator];

/** One false decides `&&`, and one true decides `||`, even if the other side is an error. */
function logical([left, right]: Operands, decisive: boolean): Evaluator {
  return (activation) => {
    const first = attempt(left, activation);
    if (first === decisive && !activation.reads) return decisive;
    const second = attempt(right, activation);
    if (first === decisive || second === decisive) return decisive;
    const odd = first === !decisive ? second : first;
    if (odd instanceof EvaluationError) throw odd;
    return odd === !decisive ? odd : noOverload();
  };
}

function lengthOf(value: Value): number {
  return typeof value === 'string' || isList(value) ? value.length : 1;
}

function equality([left, right]: Operands, expected: boolean): Evaluator {
  return (activation) => {
    const a = left(activation);
    const b = right(activation);
    // Comparing a map with null looks at none of its fields.
    if (a !== null && b !== null) activation.reads?.whole([a, b]);
    spendCost(traversalCost(Math.min(lengthOf(a), lengthOf(b))));
    return equal(a, b) === expected;
  };
}

function ordering([left, right]: Operands, name: string, holds: (order: number) => boolean): Evaluator {
  return (activation) => {
    const a = left(activation);
    const b = right(activation);
    spendCost(1);
    return isOrdered(a) ? holds(compare(a, b)) : noOverload(name);
  };
}

function membership([left, right]: Operands): Evaluator {
  return (activation) => {
    const item = left(activation);
    const container = right(activation);
    spendCost(1);
    if (isMap(container)) return isPresent(container, item, activation.reads);
    activation.reads?.whole([item, container]);
    return isList(container) ? container.some((each) => equal(item, each)) : noOverload();
  };
}

function indexing([operand, index]: Operands, step: typeof access): Evaluator {
  return (activation) => {
    const container = operand(activation);
    spendCost(1);
    if (container instanceof Optional && container.value === undefined) return container;
    return step(container, checkedKey(index(activation)), activation.reads);
  };
}

function conditional([condition, ifTrue, ifFalse]: Operands): Evaluator {
  return (activation) => {
    const holds = condition(activation);
    if (typeof holds !== 'boolean') return noOverload();
    return holds ? ifTrue(activation) : ifFalse(activation);
  };
}

/** The API server returns a receiver that is not optional as it is, and public policies rely on that. */
function fallback([receiver, other]: Operands, unwrap: boolean): Evaluator {
  return (activation) => {
    const value = receiver(activation);
    if (!(value instanceof Optional)) return value;
    if (value.value === undefined) return other(activation);
    return unwrap ? value.value : value;
  };
}

const FORMS = new Map<string, (operands: Operands) => Evaluator>([
  ['_&&_', (operands) => logical(operands, false)],
  ['_||_', (operands) => logical(operands, true)],
  ['_==_', (operands) => equality(operands, true)],
  ['_!=_', (operands) => equality(operands, false)],
  ['_<_', (operands) => ordering(operands, '_<_', (order) => order < 0)],
  ['_<=_', (operands) => ordering(operands, '_<=_', (order) => order <= 0)],
  ['_>_', (operands) => ordering(operands, '_>_', (order) => order > 0)],
  ['_>=_', (operands) => ordering(operands, '_>=_', (order) => order >= 0)],
  ['@in', membership],
  ['_[_]', (operands) => indexing(operands, access)],
  ['_[?_]', (operands) => indexing(operands, accessOptional)],
  ['_?_:_', conditional],
  ['.or', (operands) => fallback(operands, false)],
  ['.orValue', (operands) => fallback(operands, true)],
]);

/** Returns undefined if the name is that of an ordinary function. */
export function operatorEvaluator(name: string, operands: Evaluator[]): Evaluator | undefined {
  return FORMS.get(name)?.(operands as Operands);
}
