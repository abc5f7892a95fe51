import { type Allowance, spendSteps } from './budget.ts';
import type { Reads } from './reads.ts';
import { EvaluationError, type Value } from './values.ts';

/** What one evaluation sees. */
export interface Activation {
  /** The values of the declared names, such as `object`. */
  inputs: Readonly<Record<string, Value>>;
  /** The results of the policy's variables, each worked out when it is first read. */
  variables: (Value | EvaluationError | undefined)[];
  /** When set, reads are noted, and nothing is short-circuited: a later operand may hide a new bad value. */
  reads: Reads | undefined;
  allowance: Allowance;
}

export function activationOf(inputs: Activation['inputs'], allowance: Allowance, reads?: Reads): Activation {
  return { inputs, variables: [], reads, allowance };
}

/** A compiled expression, or a part of one. Throws an `EvaluationError` or `BudgetExceeded`. */
export type Evaluator = (activation: Activation) => Value;

/** For the places where CEL may absorb an error. */
export function attempt(evaluate: Evaluator, activation: Activation): Value | EvaluationError {
  try {
    return evaluate(activation);
  } catch (error) {
    if (!(error instanceof EvaluationError)) throw error;
    spendSteps(800);
    return error;
  }
}
