// The operator's CRDs store any phase and any count. It recounts at each pass and patches from a cache that
// may be stale, so every change of phase is real, and a sum that is off only earns a warning.
// Judges: status.

import type { JsonObject } from '../../../kube/json.ts';
import { type Check, countAt, counter, fields, flag, ifPresent, oneOf, text, time, warn } from '../../field-checks.ts';
import type { Problem, ValidatingRule } from '../../rule.ts';

export const taskGroupStatus: ValidatingRule = {
  id: 'taskgroup-status',
  description: 'Refuses a TaskGroup status with a wrong type, a negative counter, an unknown phase or a bad time',
  phase: 'validate',
  families: ['TaskGroup'],
  parts: ['main', 'status'],
  defaultMode: 'enforce',
  judge,
};

const NODE_STATES = ['runningNodes', 'succeededNodes', 'failedNodes', 'invalidNodes'];

const shape: Check = fields({
  phase: oneOf(['Pending', 'Running', 'Paused', 'Succeeded', 'Failed', 'Deleted']),
  ...Object.fromEntries(['nodes', ...NODE_STATES].map((key) => [key, counter])),
  startTime: time,
  completionTime: time,
  paused: flag,
  errorReason: text,
  errorMessage: text,
});

function judge({ status }: JsonObject): Problem[] {
  const problems = ifPresent(shape, status, 'status');
  const nodes = countAt(status, 'nodes');
  const sum = NODE_STATES.reduce((total, key) => total + countAt(status, key), 0);
  if (sum > nodes) {
    problems.push(warn(`running, succeeded, failed and invalid nodes add up to ${sum}, but status.nodes is ${nodes}`));
  }
  return problems;
}
