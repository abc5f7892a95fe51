// Off by default: recent API servers check Job status themselves, and the rule adds a call to every status write.
// Judges: status.conditions, status.startTime, status.completionTime.

import { show } from '../../../kube/format.ts';
import { at, type JsonObject, listAt, textAt } from '../../../kube/json.ts';
import { deny, repeatedConditions } from '../../field-checks.ts';
import type { Problem, ValidatingRule } from '../../rule.ts';

export const jobStatus: ValidatingRule = {
  id: 'job-status',
  description: 'Refuses a Job status that contradicts itself',
  phase: 'validate',
  families: ['Job'],
  parts: ['status'],
  defaultMode: 'off',
  judge,
};

function judge({ status }: JsonObject): Problem[] {
  const problems: Problem[] = [];
  const holds = (type: string): boolean =>
    listAt(status, ['conditions']).some((each) => at(each, ['type']) === type && at(each, ['status']) === 'True');
  if (holds('Complete') && holds('Failed')) {
    problems.push(deny('status.conditions has both Complete and Failed "True"; a Job ends in only one way'));
  }
  const start = textAt(status, ['startTime']) ?? '';
  const completion = textAt(status, ['completionTime']) ?? '';
  if (Date.parse(completion) < Date.parse(start)) {
    const found = `status.completionTime is ${show(completion)}, but status.startTime is ${show(start)}`;
    problems.push(deny(`${found}; a Job cannot complete before it starts`));
  }
  return [...problems, ...repeatedConditions(status)];
}
