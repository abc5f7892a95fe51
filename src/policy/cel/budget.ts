// Limits on one expression. Evaluation is synchronous, so one pair of counters serves the process.

import { type Context, createContext, Script } from 'node:vm';

/** The API server's limit for one expression, in its own cost units. */
const MAX_COST = 1_000_000;
/**
 * The API server charges one unit for some operations whose time grows with the data, such as comparing nested lists.
 * Here they would stall every other request, so they are counted too. A step takes about 10 ns.
 */
const MAX_STEPS = 5_000_000;
const STEPS_PER_MS = 100_000;

/**
 * The steps that one request has left for all its expressions. Without it, an object that is slow for many policies
 * could make the API server give up on the webhook, and so admit the object.
 */
export interface Allowance {
  steps: number;
}

/** Unlike other errors, `||`, `&&` and the macros never absorb it. */
export class BudgetExceeded extends Error {
  constructor() {
    super('operation cancelled: actual cost limit exceeded');
  }
}

let cost = 0;
let costLimit = MAX_COST;
let steps = 0;

/** About a second, of the three for which the API server waits. */
export function newAllowance(): Allowance {
  return { steps: 1000 * STEPS_PER_MS };
}

/** A cost unit takes about three steps. */
export function chargeTo(allowance: Allowance): void {
  allowance.steps -= Math.min(steps, MAX_STEPS) + 3 * Math.min(cost, costLimit);
}

export function resetBudget(): void {
  cost = 0;
  costLimit = MAX_COST;
  steps = 0;
}

export function costSoFar(): number {
  return cost;
}

export function spendCost(units: number): void {
  cost += units;
  if (cost > costLimit) throw new BudgetExceeded();
}

export function spendSteps(count: number): void {
  steps += count;
  if (steps > MAX_STEPS) throw new BudgetExceeded();
}

let interruptible: { script: Script; context: Context } | undefined;

/** Only a script can be ended at a time limit, so one is used to call the function. */
function interruptedAfter<T>(timeout: number, work: () => T): T {
  interruptible ??= { script: new Script('work()'), context: createContext() };
  const { script, context } = interruptible;
  try {
    return script.runInContext(Object.assign(context, { work }), { timeout });
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT' ? new BudgetExceeded() : error;
  } finally {
    context.work = undefined;
  }
}

/** For a library's work that cannot be counted, and that usually takes far less than its worst case. It is timed. */
export function spendTimeOn<T>(worstSteps: number, work: () => T): T {
  const left = MAX_STEPS - steps;
  const start = performance.now();
  try {
    return worstSteps < left ? work() : interruptedAfter(Math.max(1, Math.ceil(left / STEPS_PER_MS)), work);
  } finally {
    spendSteps(Math.min(worstSteps, (performance.now() - start) * STEPS_PER_MS));
  }
}

/** For a pass over a string by one of the runtime's own functions. */
export function spendOnText(length: number): void {
  spendSteps(length / 8);
}

/** What the API server charges for a pass over a string. */
export function traversalCost(length: number): number {
  return Math.ceil(length / 10);
}

/** A policy's variable has a cost limit of its own. Its steps count towards the expression that first reads it. */
export function withOwnCostLimit<T>(evaluate: () => T): T {
  const left = costLimit - cost;
  costLimit = cost + MAX_COST;
  try {
    return evaluate();
  } finally {
    costLimit = cost + left;
  }
}
