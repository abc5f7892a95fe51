// Runs one policy on one write, in the API server's order and with its messages.

import { type Activation, activationOf } from '../cel/activation.ts';
import { trimSpace } from '../cel/library/strings.ts';
import { type Program, type RunResult, run } from '../cel/program.ts';
import type { PolicyPrograms, Validation } from './expressions.ts';

/** The API server's budgets for all the validations, and for all the matchConditions, of one policy. */
const VALIDATIONS_BUDGET = 10_000_000;
const CONDITIONS_BUDGET = 2_500_000;
const MAX_MESSAGE_BYTES = 5 * 1024;
const OUT_OF_BUDGET = 'validation failed due to running out of cost budget, no further validation rules will be run';

export interface Failure {
  /** What the writer is told. It may quote any value of the object. */
  message: string;
  /** An expression gave an error, so `failurePolicy` decides. */
  isError: boolean;
  /** Absent if it is not the failure of one validation. */
  validation?: Validation;
  /** The expression was stopped at a limit. */
  stopped?: boolean | undefined;
}

function errorText({ source }: Program, { error }: RunResult): string {
  return `expression '${source}' resulted in error: ${error}`;
}

/** One condition that is false outweighs the errors of the others. */
export function meetsConditions({ conditions }: PolicyPrograms, { inputs, allowance }: Activation): boolean | Failure {
  if (!conditions.length) return true;
  // The server gives matchConditions no namespace.
  const activation = activationOf({ ...inputs, namespaceObject: null }, allowance);
  const errors = new Set<string>();
  let cost = 0;
  for (const condition of conditions) {
    const result = run(condition.evaluate, activation);
    cost += result.cost;
    if (cost > CONDITIONS_BUDGET) return { message: OUT_OF_BUDGET, isError: true };
    if (result.value === false) return false;
    if (result.error !== undefined) errors.add(errorText(condition, result));
  }
  const message = [...errors].join(', ');
  return !errors.size || { message: errors.size > 1 ? `[${message}]` : message, isError: true };
}

export function fixedMessage({ message, program }: Validation): string {
  return message ?? `failed expression: ${trimSpace(program.source)}`;
}

function messageOf(validation: Validation, activation: Activation): string {
  const { value } = validation.messageProgram ? run(validation.messageProgram.evaluate, activation) : {};
  const text = typeof value === 'string' ? trimSpace(value) : '';
  const isUsable = text && Buffer.byteLength(text) <= MAX_MESSAGE_BYTES && !text.includes('\n');
  return isUsable ? text : fixedMessage(validation);
}

export function failuresOf({ validations }: PolicyPrograms, activation: Activation): Failure[] {
  const failures: Failure[] = [];
  let cost = 0;
  for (const validation of validations) {
    const result = run(validation.program.evaluate, activation);
    cost += result.cost;
    if (cost > VALIDATIONS_BUDGET) return [{ message: OUT_OF_BUDGET, isError: true }];
    if (result.value === true) continue;
    const isError = result.error !== undefined;
    const message = isError ? errorText(validation.program, result) : messageOf(validation, activation);
    failures.push({ message, isError, validation, stopped: result.stopped });
  }
  return failures;
}
