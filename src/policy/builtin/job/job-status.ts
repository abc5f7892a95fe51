// Off by default: recent API servers check Job status themselves, and the rule adds a call to every status write.
// Validates: status.conditions, status.startTime, status.completionTime.

import { show } from '../../../kube/format.ts';
import { at, type JsonObject, listAt, textAt } from '../../../kube/json.ts';
import { deny, repeatedConditions, STATUS_REMEDY } from '../../field-checks.ts';
import type { ValidatingRule, Violation } from '../../rule.ts';
import { JOB_STATUSES } from './match.ts';

export const jobStatus: ValidatingRule = {
  id: 'job-status',
  description: 'Refuses a Job status that contradicts itself',
  phase: 'validate',
  match: JOB_STATUSES,
  defaultMode: 'off',
  remedy: STATUS_REMEDY,
  validate,
};

function validate(job: JsonObject): Violation[] {
  const { status } = job;
  const violations: Violation[] = [];
  const holds = (type: string): boolean =>
    listAt(status, ['conditions']).some((each) => at(each, ['type']) === type && at(each, ['status']) === 'True');
  if (holds('Complete') && holds('Failed')) {
    violations.push(
      deny(
        ['status', 'conditions'],
        'status.conditions has both Complete and Failed "True"; a Job ends in only one way',
        'both',
      ),
    );
  }
  const start = textAt(status, ['startTime']) ?? '';
  const completion = textAt(status, ['completionTime']) ?? '';
  if (Date.parse(completion) < Date.parse(start)) {
    const found = `status.completionTime is ${show(completion)}, but status.startTime is ${show(start)}`;
    violations.push(
      deny(['status', 'completionTime'], `${found}; a Job cannot complete before it starts`, [start, completion]),
    );
  }
  return [...violations, ...repeatedConditions(job)];
}
