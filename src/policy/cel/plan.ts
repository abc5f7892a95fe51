// Turns a checked expression into nested functions, once, at load.

import { access, accessOptional, isPresent } from './access.ts';
import { activationOf, attempt, type Evaluator } from './activation.ts';
import { newAllowance, resetBudget, spendCost, spendSteps } from './budget.ts';
import { callEvaluator } from './calls.ts';
import type { Checked } from './check.ts';
import { checkFormatCall } from './library/format.ts';
import { preparePattern } from './library/regex.ts';
import { type Cell, MACRO_EVALUATORS } from './macros.ts';
import { operatorEvaluator } from './operators.ts';
import { ExpressionError } from './parser.ts';
import type { Expr, ExprOf } from './syntax.ts';
import { EvaluationError, fail, type MapKey, Optional, TypeValue, typeNameOf, type Value } from './values.ts';

export interface PlanScope {
  checked: Checked;
  cells: ReadonlyMap<string, Cell>;
  /** Resolves a declared name, given the field that is read of it, if any. Returns undefined for other names. */
  input(name: ExprOf<'name'>, field?: string): Evaluator | undefined;
  /** Resolves `variables.NAME`. */
  variable(name: string): Evaluator;
}

/** The server works these out when it loads a policy, and refuses the policy if one fails. */
const CONVERSIONS = new Set(['int', 'double', 'string', 'bool', 'dyn', 'type', 'timestamp', 'duration']);
const TAKES_PATTERN = new Set(['matches', '.matches', '.find', '.findAll']);
const KEY_TYPES = new Set(['dyn', 'string', 'int', 'bool', 'double']);

const constants = new WeakMap<Evaluator, Value>();

function constant(value: Value): Evaluator {
  const evaluator = (): Value => value;
  constants.set(evaluator, value);
  return evaluator;
}

function atLoad(evaluate: Evaluator, { offset }: Expr): Value {
  resetBudget();
  const value = attempt(evaluate, activationOf({}, newAllowance()));
  if (value instanceof EvaluationError) throw new ExpressionError(value.message, offset);
  return value;
}

function planName(expr: ExprOf<'name'>, scope: PlanScope, field?: string): Evaluator {
  const cell = scope.cells.get(expr.name);
  if (!cell) return scope.input(expr, field) ?? constant(new TypeValue(expr.name));
  return () => {
    spendCost(1);
    return cell.value;
  };
}

function planField(expr: ExprOf<'select' | 'has'>, scope: PlanScope): Evaluator {
  const { operand, field } = expr;
  if (operand.kind === 'name' && operand.name === 'variables' && !scope.cells.has('variables')) {
    const variable = scope.variable(field);
    if (expr.kind === 'has') return (activation) => variable(activation) !== undefined;
    return expr.optional ? (activation) => new Optional(variable(activation)) : variable;
  }
  const container = operand.kind === 'name' ? planName(operand, scope, field) : plan(operand, scope);
  if (expr.kind === 'has') return (activation) => isPresent(container(activation), field, activation.reads);
  const step = expr.optional ? accessOptional : access;
  return (activation) => {
    spendCost(1);
    return step(container(activation), field, activation.reads);
  };
}

function unwrapEntry(value: Value): Value | undefined {
  return value instanceof Optional ? value.value : fail(`cannot initialize optional entry from ${typeNameOf(value)}`);
}

function planLiteral(expr: ExprOf<'list' | 'map'>, scope: PlanScope): Evaluator {
  const entries = expr.entries.map(({ key, value, optional }) => ({
    key: key && plan(key, scope),
    value: plan(value, scope),
    optional,
  }));
  const build: Evaluator = (activation) => {
    spendCost(expr.kind === 'list' ? 10 : 30);
    spendSteps(entries.length * 5);
    const pairs: [MapKey, Value][] = [];
    for (const entry of entries) {
      const key = entry.key?.(activation) as MapKey;
      const value = entry.optional ? unwrapEntry(entry.value(activation)) : entry.value(activation);
      if (value !== undefined) pairs.push([key, value]);
    }
    return expr.kind === 'map' ? new Map(pairs) : pairs.map(([, value]) => value);
  };
  const isConstant = entries.every(({ key, value }) => constants.has(value) && (!key || constants.has(key)));
  return isConstant ? constant(atLoad(build, expr)) : build;
}

function checkKeyType(key: Expr, { checked }: PlanScope): void {
  const { name } = checked.typeAt(key);
  if (!KEY_TYPES.has(name)) throw new ExpressionError(`a ${name} cannot be a key or an index`, key.offset);
}

function planCall(expr: ExprOf<'call'>, scope: PlanScope): Evaluator {
  const { name } = expr;
  const operands = expr.args.map((arg) => plan(arg, scope));
  const [first, second] = operands.map((operand) => constants.get(operand));
  if (TAKES_PATTERN.has(name) && typeof second === 'string') {
    atLoad(() => preparePattern(second), expr.args[1] as Expr);
  }
  // The server takes the first argument of this form for a pattern too.
  if (name === 'matches' && typeof first === 'string') atLoad(() => preparePattern(first), expr);
  if (name.startsWith('_[') && second !== undefined) checkKeyType(expr.args[1] as Expr, scope);
  if (name === '.format') checkFormatCall(expr, (arg) => scope.checked.typeAt(arg));
  // The server does not evaluate the left side of `x in []`.
  if (name === '@in' && Array.isArray(second) && !second.length) return constant(false);
  const evaluator =
    operatorEvaluator(name, operands) ?? callEvaluator(name, operands, scope.checked.candidatesAt(expr));
  return CONVERSIONS.has(name) && first !== undefined ? constant(atLoad(evaluator, expr)) : evaluator;
}

function planMacro({ name, range, variables, filter, body }: ExprOf<'macro'>, outer: PlanScope): Evaluator {
  const own = variables.map((variable): [string, Cell] => [variable, { value: null }]);
  const scope = { ...outer, cells: new Map([...outer.cells, ...own]) };
  return MACRO_EVALUATORS[name]({
    range: plan(range, outer),
    cells: own.map(([, cell]) => cell),
    filter: filter && plan(filter, scope),
    body: plan(body, scope),
  });
}

export function plan(expr: Expr, scope: PlanScope): Evaluator {
  switch (expr.kind) {
    case 'literal':
      return constant(expr.value);
    case 'name':
      return planName(expr, scope);
    case 'select':
    case 'has':
      return planField(expr, scope);
    case 'list':
    case 'map':
      return planLiteral(expr, scope);
    case 'call':
      return planCall(expr, scope);
    case 'macro':
      return planMacro(expr, scope);
  }
}
