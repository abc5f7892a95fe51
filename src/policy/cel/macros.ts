// The macros that loop over a list or a map, and those that map an optional.

import { access } from './access.ts';
import { type Activation, attempt, type Evaluator } from './activation.ts';
import { spendCost, spendSteps } from './budget.ts';
import type { MacroName } from './syntax.ts';
import {
  type Element,
  EvaluationError,
  fail,
  fromElement,
  isList,
  isMap,
  keysOf,
  type MapKey,
  NONE,
  noOverload,
  Optional,
  typeNameOf,
  type Value,
} from './values.ts';

/** Holds the current value of a macro's variable. No expression can call itself, so one cell is enough. */
export interface Cell {
  value: Value;
}

export interface MacroParts {
  range: Evaluator;
  cells: Cell[];
  filter: Evaluator | undefined;
  body: Evaluator;
}

const NOT_A_BOOL = new EvaluationError('no such overload');
const GO_TYPES: Record<string, string> = {
  string: 'String',
  int: 'Int',
  double: 'Double',
  bool: 'Bool',
  null_type: 'Null',
};

function notIterable(value: Value, cells: Cell[]): never {
  const type = `types.${GO_TYPES[typeNameOf(value)] ?? typeNameOf(value)}`;
  return fail(cells[1] ? `unsupported comprehension range type: ${type}` : `got '${type}', expected iterable type`);
}

/** Sets the variables for each item or key in turn, and calls `visit`, until that returns true. */
function loop({ range, cells }: MacroParts, activation: Activation, visit: (first: Value) => unknown): void {
  const container = range(activation);
  const [first, second] = cells as [Cell, Cell?];
  const items = isList(container) ? container : keysOf(isMap(container) ? container : notIterable(container, cells));
  activation.reads?.keys(container);
  for (let index = 0; index < items.length; index++) {
    spendSteps(3);
    first.value = second && items === container ? BigInt(index) : fromElement(items[index] as Element);
    if (second) second.value = access(container, first.value, activation.reads);
    if (visit(first.value) === true) break;
  }
  // The server reads its accumulator once more for the result.
  spendCost(1);
}

function attemptTest(test: Evaluator, activation: Activation): boolean | EvaluationError {
  const result = attempt(test, activation);
  return typeof result === 'boolean' || result instanceof EvaluationError ? result : NOT_A_BOOL;
}

/** `all` is decided by one false, and `exists` by one true, whatever errors the other items give. */
function quantifier(parts: MacroParts, decisive: boolean): Evaluator {
  const costPerItem = decisive ? 4 : 3;
  return (activation) => {
    let decided = false;
    let error: EvaluationError | undefined;
    loop(parts, activation, () => {
      spendCost(costPerItem);
      const result = attemptTest(parts.body, activation);
      if (result instanceof EvaluationError) error ??= result;
      decided ||= result === decisive;
      return decided && !activation.reads;
    });
    if (error && !decided) throw error;
    return decided === decisive;
  };
}

/** Calls `keep` for each item that passes `test`. Like the server, it goes on after an error in a test. */
function select(parts: MacroParts, test: Evaluator | undefined, activation: Activation, keep: Keeper): void {
  let error: EvaluationError | undefined;
  loop(parts, activation, (first) => {
    const passes = test ? attemptTest(test, activation) : true;
    if (passes instanceof EvaluationError) error = passes;
    if (passes !== true) return;
    const result = attempt(() => keep(first) ?? null, activation);
    if (result instanceof EvaluationError) error ??= result;
  });
  if (error) throw error;
}

type Keeper = (first: Value) => undefined;

/** What the server charges for each item that a macro adds to its result. */
const APPEND_COST = 12;

function collect(
  parts: MacroParts,
  test: Evaluator | undefined,
  transform?: Evaluator,
): (activation: Activation) => Value[] {
  return (activation) => {
    const results: Value[] = [];
    select(parts, test, activation, (first) => {
      spendCost(APPEND_COST);
      results.push(transform ? transform(activation) : first);
    });
    return results;
  };
}

function existsOne(parts: MacroParts): Evaluator {
  return (activation) => {
    let count = 0;
    select(parts, parts.body, activation, () => {
      spendCost(2);
      count++;
    });
    return count === 1;
  };
}

function transformMap(parts: MacroParts): Evaluator {
  return (activation) => {
    const results = new Map<MapKey, Value>();
    select(parts, parts.filter, activation, (key) => {
      spendCost(3);
      spendSteps(10);
      results.set(key as MapKey, parts.body(activation));
    });
    return results;
  };
}

function mapOptional({ range, cells, body }: MacroParts, wrap: (value: Value) => Value): Evaluator {
  return (activation) => {
    const optional = range(activation);
    if (!(optional instanceof Optional)) return noOverload(`hasValue(${typeNameOf(optional)})`);
    spendCost(4);
    if (optional.value === undefined) return NONE;
    (cells[0] as Cell).value = optional.value;
    return wrap(body(activation));
  };
}

export const MACRO_EVALUATORS: Record<MacroName, (parts: MacroParts) => Evaluator> = {
  all: (parts) => quantifier(parts, false),
  exists: (parts) => quantifier(parts, true),
  exists_one: existsOne,
  existsOne,
  filter: (parts) => collect(parts, parts.body),
  map: (parts) => collect(parts, parts.filter, parts.body),
  transformList: (parts) => collect(parts, parts.filter, parts.body),
  transformMap,
  optMap: (parts) => mapOptional(parts, (value) => new Optional(value)),
  optFlatMap: (parts) => mapOptional(parts, (value) => value),
};
