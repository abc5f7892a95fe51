// The way in: compiles expressions against a set of declared names and a policy's variables, and runs them.

import { type Activation, attempt, type Evaluator } from './activation.ts';
import { BudgetExceeded, chargeTo, costSoFar, resetBudget, spendCost, withOwnCostLimit } from './budget.ts';
import { check, type Declarations } from './check.ts';
import { ExpressionError } from './parser.ts';
import { plan } from './plan.ts';
import { type ExprOf, parse } from './syntax.ts';
import { type CelType, DYN, formatType, OPTIONAL, QUANTITY, typeOf } from './types.ts';
import { EvaluationError, fail, type Value } from './values.ts';

const MAX_LENGTH = 100_000;

export interface Program {
  source: string;
  type: CelType;
  /** The names that it mentions, itself or through variables, each with the field that it reads: `request.userInfo`. */
  uses: ReadonlySet<string>;
  evaluate: Evaluator;
}

export interface CelEnvironment {
  names: Declarations;
  /** In order: each may use those before it. Absent where `variables` is not declared. */
  variables?: readonly { name: string; program: Program }[];
}

/** The server keeps only the types of variables that its schemas can express. */
function variableType(type: CelType): CelType {
  if (type.fields || [OPTIONAL, QUANTITY, 'type'].includes(type.name)) return DYN;
  return typeOf(type.name, ...type.params.map(variableType));
}

function declarationsOf({ names, variables }: CelEnvironment): Declarations {
  if (!variables) return names;
  const fields = new Map(variables.map(({ name, program }) => [name, variableType(program.type)]));
  return new Map([...names, ['variables', { ...typeOf('kubernetes.variables'), fields }]]);
}

function variableEvaluator(name: string, index: number, { evaluate }: Program): Evaluator {
  return (activation) => {
    spendCost(2);
    let result = activation.variables[index];
    if (result === undefined) {
      result = withOwnCostLimit(() => attempt(evaluate, activation));
      activation.variables[index] = result;
    }
    if (!(result instanceof EvaluationError)) return result;
    return fail(`composited variable "${name}" fails to evaluate: ${result.message}`);
  };
}

/** Throws an `ExpressionError` if the expression is wrong, is not supported, or does not give the `expected` type. */
export function compileExpression(source: string, environment: CelEnvironment, expected?: CelType): Program {
  if (source.length > MAX_LENGTH) throw new ExpressionError(`it is over ${MAX_LENGTH} characters long`, 0);
  const { names, variables = [] } = environment;
  const expr = parse(source);
  const checked = check(expr, declarationsOf(environment));
  const type = checked.typeAt(expr);
  if (expected && type.name !== expected.name) {
    const remedy = type.name === 'dyn' ? `; wrap it in ${expected.name}()` : '';
    throw new ExpressionError(`must evaluate to ${expected.name} but got ${formatType(type)}${remedy}`, 0);
  }

  const uses = new Set<string>();
  function input({ name, offset }: ExprOf<'name'>, field?: string): Evaluator | undefined {
    if (name === 'variables') throw new ExpressionError('variables are supported only as variables.NAME', offset);
    if (!names.has(name)) return undefined;
    uses.add(field ? `${name}.${field}` : name);
    return ({ inputs }) => {
      spendCost(1);
      return inputs[name] ?? null;
    };
  }
  function variable(name: string): Evaluator {
    const index = variables.findLastIndex((each) => each.name === name);
    const { program } = variables[index] as { program: Program };
    for (const use of program.uses) uses.add(use);
    return variableEvaluator(name, index, program);
  }
  return { source, type, uses, evaluate: plan(expr, { checked, cells: new Map(), input, variable }) };
}

export interface RunResult {
  value?: Value;
  error?: string;
  /** It was stopped at a limit, so it may not have read all that it would have. */
  stopped?: boolean;
  cost: number;
}

/** Never throws because of what the inputs hold. */
export function run(evaluate: Evaluator, activation: Activation): RunResult {
  resetBudget();
  try {
    if (activation.allowance.steps < 0) throw new BudgetExceeded();
    return { value: evaluate(activation), cost: costSoFar() };
  } catch (error) {
    if (error instanceof EvaluationError) return { error: error.message, cost: costSoFar() };
    // A RangeError comes from a value that is nested too deeply for the stack.
    if (!(error instanceof BudgetExceeded || error instanceof RangeError)) throw error;
    return { error: new BudgetExceeded().message, stopped: true, cost: costSoFar() };
  } finally {
    chargeTo(activation.allowance);
  }
}
