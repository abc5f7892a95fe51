// The operator errs at every pass over an Operation with no descriptor, and retries for ever when a group of
// its custom workflow is refused. It is kinder to refuse the Operation while its author is there to see it.
// Judges: spec.

import { orList, show } from '../../../kube/format.ts';
import { at, type Json, type JsonObject, listAt } from '../../../kube/json.ts';
import { annotationOf, nameOf, SELECTOR } from '../../../kube/metadata.ts';
import { expressionRequirements, soleValue } from '../../../kube/selectors.ts';
import { deny, ifPresent, warn } from '../../field-checks.ts';
import type { Problem, ValidatingRule } from '../../rule.ts';
import { groupSpec, NODES_ANNOTATION, nodeChoice } from './group-spec-checks.ts';
import { customStep, DESCRIPTORS, descriptorsOf, inheritedLabels, ORDER_LABEL, STEP_LABEL, WORKFLOW } from './plan.ts';

export const operationSpec: ValidatingRule = {
  id: 'operation-spec',
  description: 'Refuses an Operation with no descriptor, or with a workflow whose groups would be refused',
  phase: 'validate',
  families: ['Operation'],
  parts: ['main'],
  defaultMode: 'enforce',
  judge,
};

function judge(operation: JsonObject): Problem[] {
  const descriptors = descriptorsOf(operation);
  const [winner] = descriptors;
  if (!winner) return [deny(`spec has no descriptor; expected one of ${orList(DESCRIPTORS)}`)];
  if (descriptors.length > 1) return [warn(`spec has ${descriptors.join(' and ')}; only ${winner} will run`)];
  const labels = inheritedLabels(nameOf(operation) ?? '', operation);
  return listAt(operation, WORKFLOW).flatMap((entry, index) => {
    const field = `${WORKFLOW.join('.')}[${index}]`;
    const { step, order } = customStep(nameOf(entry) ?? '', index);
    labels.set(STEP_LABEL, step).set(ORDER_LABEL, order);
    return [
      ...ifPresent(groupSpec, at(entry, ['spec']), `${field}.spec`),
      ...unmetExpressions(entry, labels, `${field}.spec.selector.matchExpressions`),
      ...ifPresent(nodeChoice, annotationOf(entry, NODES_ANNOTATION), `${field}'s annotation ${NODES_ANNOTATION}`),
    ];
  });
}

// The operator replaces the template's labels with its own, but keeps the selector's expressions.
function unmetExpressions(entry: Json, labels: ReadonlyMap<string, string>, field: string): Problem[] {
  return expressionRequirements(entry, [...SELECTOR, 'matchExpressions']).flatMap((expression, index) => {
    const wanted = soleValue(expression);
    if (wanted === undefined || labels.get(expression.key) === wanted) return [];
    const found = `${field}[${index}] needs ${show(expression.key)} to be ${show(wanted)}`;
    return [deny(`${found}; its tasks get only the Operation's labels`)];
  });
}
