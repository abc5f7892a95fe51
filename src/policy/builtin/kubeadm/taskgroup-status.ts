// The operator's CRDs store any phase and any count. It recounts at each pass and patches from a cache that
// may be stale, so every change of phase is real, and a sum that is off only earns a warning.
// Validates: status.

import type { JsonObject } from '../../../kube/json.ts';
import {
  checkField,
  countAt,
  counter,
  type FieldCheck,
  fields,
  flag,
  oneOf,
  STATUS_REMEDY,
  text,
  time,
  warn,
} from '../../field-checks.ts';
import type { ValidatingRule, Violation } from '../../rule.ts';
import { TASK_GROUP_STATUSES, TASK_GROUPS } from './match.ts';

export const taskGroupStatus: ValidatingRule = {
  id: 'taskgroup-status',
  description: 'Refuses a TaskGroup status with a wrong type, a negative counter, an unknown phase or a bad time',
  phase: 'validate',
  match: [...TASK_GROUPS, TASK_GROUP_STATUSES],
  defaultMode: 'enforce',
  remedy: STATUS_REMEDY,
  validate,
};

const NODE_STATES = ['runningNodes', 'succeededNodes', 'failedNodes', 'invalidNodes'];

const shape: FieldCheck = fields({
  phase: oneOf(['Pending', 'Running', 'Paused', 'Succeeded', 'Failed', 'Deleted']),
  ...Object.fromEntries(['nodes', ...NODE_STATES].map((key) => [key, counter])),
  startTime: time,
  completionTime: time,
  paused: flag,
  errorReason: text,
  errorMessage: text,
});

function validate(group: JsonObject): Violation[] {
  const { status } = group;
  const violations = checkField(group, ['status'], shape);
  const nodes = countAt(status, 'nodes');
  const sum = NODE_STATES.reduce((total, key) => total + countAt(status, key), 0);
  if (sum > nodes) {
    violations.push(
      warn(
        ['status', 'nodes'],
        `running, succeeded, failed and invalid nodes add up to ${sum}, but status.nodes is ${nodes}`,
        [sum, nodes],
      ),
    );
  }
  return violations;
}
