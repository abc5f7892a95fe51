// The operator takes a group's spec on trust: an empty selector claims every task in the cluster, and a
// misspelt filter runs the commands on every node.
// Judges: spec, metadata.labels, the annotation kube-usher.io/nodes.

import { LookupError } from '../../../kube/cluster-state.ts';
import { show } from '../../../kube/format.ts';
import { at, child, type JsonObject, listAt, textEntriesAt } from '../../../kube/json.ts';
import { annotationOf, LABELS, nameOf, SELECTOR, TEMPLATE_LABELS } from '../../../kube/metadata.ts';
import type { NodeIndex } from '../../../kube/node-index.ts';
import { CONTROL_PLANE_KEYS, controlPlaneNodes, nodesWithKey, ROLE_PREFIX } from '../../../kube/node-roles.ts';
import { isEmptySelector, type Requirement, selectorRequirements, soleValue } from '../../../kube/selectors.ts';
import { deny, ifPresent, warn } from '../../field-checks.ts';
import type { Context, Problem, ValidatingRule } from '../../rule.ts';
import { operationOf } from '../owner/requested-owners.ts';
import { groupSpec, NODES_ANNOTATION, nodeChoice } from './group-spec-checks.ts';
import { descriptorsOf, plannedStep, UID_LABEL } from './plan.ts';

export const taskGroupSpec: ValidatingRule = {
  id: 'taskgroup-spec',
  description: "Refuses a TaskGroup that would claim other groups' tasks, lose its own, or run on the wrong nodes",
  phase: 'validate',
  families: ['TaskGroup'],
  parts: ['main'],
  defaultMode: 'enforce',
  judge,
};

async function judge(group: JsonObject, context: Context): Promise<Problem[]> {
  const hasCommands = listAt(group, ['spec', 'template', 'spec', 'commands']).length > 0;
  return [
    ...selectorProblems(group),
    ...ifPresent(groupSpec, group.spec, 'spec'),
    ...ifPresent(nodeChoice, annotationOf(group, NODES_ANNOTATION), `the annotation ${NODES_ANNOTATION}`),
    ...(hasCommands ? [] : [warn('spec.template.spec.commands is empty; its tasks would have nothing to run')]),
    ...roleProblems(selectorRequirements(at(group, ['spec', 'nodeSelector'])), context.cluster.nodes()),
    ...(await operationProblems(group, context).catch(unreadOperation)),
  ];
}

function selectorProblems(group: JsonObject): Problem[] {
  const selector = at(group, SELECTOR);
  if (isEmptySelector(selector)) {
    return [deny('spec.selector is empty, which means every task; set matchLabels, or use name and not generateName')];
  }
  return selectorRequirements(selector).flatMap((requirement) => {
    const wanted = soleValue(requirement);
    const given = at(group, [...TEMPLATE_LABELS, requirement.key]);
    if (wanted === undefined || given === wanted) return [];
    const found = `spec.template.metadata.labels[${show(requirement.key)}] is ${show(given)}`;
    return [deny(`${found}; spec.selector expects ${show(wanted)}`)];
  });
}

function roleProblems(requirements: Requirement[], nodes: NodeIndex): Problem[] {
  if (!nodes.all) return [];
  const problems = requirements
    .filter(({ key, operator }) => key.startsWith(ROLE_PREFIX) && (operator === 'In' || operator === 'Exists'))
    .filter(({ key }) => !nodesWithKey(nodes, key))
    .map(({ key }) => warn(`spec.nodeSelector needs ${show(key)}, which no node carries`));
  const meansWorkers = requirements.some(
    ({ key, operator }) => CONTROL_PLANE_KEYS.includes(key) && (operator === 'DoesNotExist' || operator === 'NotIn'),
  );
  if (meansWorkers && nodes.matching(requirements) & controlPlaneNodes(nodes)) {
    problems.push(warn('spec.nodeSelector is meant for workers, but matches control-plane nodes'));
  }
  return problems;
}

async function operationProblems(group: JsonObject, context: Context): Promise<Problem[]> {
  const { name, object: operation } = (await operationOf(group, context)) ?? {};
  if (!operation) return [];
  if (!descriptorsOf(operation).length) return [warn(`Operation ${show(name)} has no descriptor, so it runs no group`)];
  // Until the operator has given an Operation its uid label, no group can have all the labels that it will list by.
  const labels = textEntriesAt(operation, LABELS);
  const listed =
    labels.some(([key]) => key === UID_LABEL) &&
    labels.every(([key, value]) => child(at(group, LABELS), key) === value);
  if (!listed || plannedStep(operation, nameOf(group))) return [];
  return [warn(`it has all labels of Operation ${show(name)} but is not in its plan; the Operation will fail`)];
}

// The Operation only ever adds warnings, so a failed look-up must not cost the denials or refuse the write.
function unreadOperation(error: unknown): Problem[] {
  if (!(error instanceof LookupError)) throw error;
  return [warn('its Operation could not be read, so its plan was not checked')];
}
