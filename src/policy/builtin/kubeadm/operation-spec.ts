// The operator errs at every pass over an Operation with no descriptor, and retries for ever when a group of
// its custom workflow is refused. It is kinder to refuse the Operation while its author is there to see it.
// Validates: spec.

import { fieldName, orList, show } from '../../../kube/format.ts';
import { type Json, type JsonObject, listAt, type Path } from '../../../kube/json.ts';
import { nameOf, SELECTOR } from '../../../kube/metadata.ts';
import { expressionRequirements, soleValue } from '../../../kube/selectors.ts';
import { checkField, deny, warn } from '../../field-checks.ts';
import type { ValidatingRule, Violation } from '../../rule.ts';
import { groupSpec, nodeChoiceViolations } from './group-spec-checks.ts';
import { OPERATIONS } from './match.ts';
import { customStep, DESCRIPTORS, descriptorsOf, inheritedLabels, ORDER_LABEL, STEP_LABEL, WORKFLOW } from './plan.ts';

export const operationSpec: ValidatingRule = {
  id: 'operation-spec',
  description: 'Refuses an Operation with no descriptor, or with a workflow whose groups would be refused',
  phase: 'validate',
  match: [OPERATIONS],
  defaultMode: 'enforce',
  remedy: "Correct the Operation's spec, or delete it.",
  validate,
};

function validate(operation: JsonObject): Violation[] {
  const descriptors = descriptorsOf(operation);
  const [winner] = descriptors;
  if (!winner) return [deny(['spec'], `spec has no descriptor; expected one of ${orList(DESCRIPTORS)}`, descriptors)];
  if (descriptors.length > 1)
    return [warn(['spec'], `spec has ${descriptors.join(' and ')}; only ${winner} will run`, descriptors)];
  const labels = inheritedLabels(nameOf(operation) ?? '', operation);
  return listAt(operation, WORKFLOW).flatMap((entry, index) => {
    const field = [...WORKFLOW, index];
    const { step, order } = customStep(nameOf(entry) ?? '', index);
    labels.set(STEP_LABEL, step).set(ORDER_LABEL, order);
    return [
      ...checkField(operation, [...field, 'spec'], groupSpec),
      ...unmetExpressions(entry, labels, [...field, ...SELECTOR, 'matchExpressions']),
      ...nodeChoiceViolations(operation, field),
    ];
  });
}

// The operator replaces the template's labels with its own, but keeps the selector's expressions.
function unmetExpressions(entry: Json, labels: ReadonlyMap<string, string>, field: Path): Violation[] {
  return expressionRequirements(entry, [...SELECTOR, 'matchExpressions']).flatMap((expression, index) => {
    const wanted = soleValue(expression);
    if (wanted === undefined || labels.get(expression.key) === wanted) return [];
    const found = `${fieldName([...field, index])} needs ${show(expression.key)} to be ${show(wanted)}`;
    return [deny([...field, index], `${found}; its tasks get only the Operation's labels`)];
  });
}
