// The operator takes a group's spec on trust: an empty selector claims every task in the cluster, and a
// misspelt filter runs the commands on every node.
// Validates: spec, metadata.labels, the annotation kube-usher.io/nodes.

import { LookupError } from '../../../kube/cluster-state.ts';
import { show } from '../../../kube/format.ts';
import { at, child, type JsonObject, listAt, type Path, textEntriesAt } from '../../../kube/json.ts';
import { LABELS, nameOf, OWNER_REFERENCES, SELECTOR, TEMPLATE_LABELS } from '../../../kube/metadata.ts';
import type { NodeIndex } from '../../../kube/node-index.ts';
import { CONTROL_PLANE_KEYS, controlPlaneNodes, nodesWithKey, ROLE_PREFIX } from '../../../kube/node-roles.ts';
import { isEmptySelector, type Requirement, selectorRequirements, soleValue } from '../../../kube/selectors.ts';
import { checkField, deny, warn } from '../../field-checks.ts';
import type { Attributes, ValidatingRule, Violation } from '../../rule.ts';
import { operationOf } from '../owner/requested-owners.ts';
import { groupSpec, nodeChoiceViolations } from './group-spec-checks.ts';
import { OPERATION, TASK_GROUPS } from './match.ts';
import { descriptorsOf, plannedStep, UID_LABEL } from './plan.ts';

const COMMANDS: Path = ['spec', 'template', 'spec', 'commands'];
const NODE_SELECTOR: Path = ['spec', 'nodeSelector'];

export const taskGroupSpec: ValidatingRule = {
  id: 'taskgroup-spec',
  description: "Refuses a TaskGroup that would claim other groups' tasks, lose its own, or run on the wrong nodes",
  phase: 'validate',
  match: TASK_GROUPS,
  reads: [OPERATION],
  defaultMode: 'enforce',
  remedy: "Correct the group's spec before the operator runs it, or delete the group.",
  validate,
};

async function validate(group: JsonObject, attributes: Attributes): Promise<Violation[]> {
  const hasCommands = listAt(group, COMMANDS).length > 0;
  return [
    ...selectorViolations(group),
    ...checkField(group, ['spec'], groupSpec),
    ...nodeChoiceViolations(group),
    ...(hasCommands
      ? []
      : [warn(COMMANDS, 'spec.template.spec.commands is empty; its tasks would have nothing to run', [])]),
    ...roleViolations(selectorRequirements(at(group, NODE_SELECTOR)), attributes.cluster.nodes()),
    ...(await operationViolations(group, attributes).catch(unreadOperation)),
  ];
}

function selectorViolations(group: JsonObject): Violation[] {
  const selector = at(group, SELECTOR);
  if (isEmptySelector(selector)) {
    return [
      deny(
        SELECTOR,
        'spec.selector is empty, which means every task; set matchLabels, or use name and not generateName',
        {},
      ),
    ];
  }
  return selectorRequirements(selector).flatMap((requirement) => {
    const wanted = soleValue(requirement);
    const given = at(group, [...TEMPLATE_LABELS, requirement.key]);
    if (wanted === undefined || given === wanted) return [];
    const found = `spec.template.metadata.labels[${show(requirement.key)}] is ${show(given)}`;
    return [
      deny([...TEMPLATE_LABELS, requirement.key], `${found}; spec.selector expects ${show(wanted)}`, [
        given ?? null,
        wanted,
      ]),
    ];
  });
}

function roleViolations(requirements: Requirement[], nodes: NodeIndex): Violation[] {
  if (!nodes.all) return [];
  const violations = requirements
    .filter(({ key, operator }) => key.startsWith(ROLE_PREFIX) && (operator === 'In' || operator === 'Exists'))
    .filter(({ key }) => !nodesWithKey(nodes, key))
    .map(({ key }) => warn(NODE_SELECTOR, `spec.nodeSelector needs ${show(key)}, which no node carries`, key));
  const meansWorkers = requirements.some(
    ({ key, operator }) => CONTROL_PLANE_KEYS.includes(key) && (operator === 'DoesNotExist' || operator === 'NotIn'),
  );
  if (meansWorkers && nodes.matching(requirements) & controlPlaneNodes(nodes)) {
    violations.push(
      warn(NODE_SELECTOR, 'spec.nodeSelector is meant for workers, but matches control-plane nodes', true),
    );
  }
  return violations;
}

async function operationViolations(group: JsonObject, attributes: Attributes): Promise<Violation[]> {
  const { name, object: operation } = (await operationOf(group, attributes)) ?? {};
  if (!operation) return [];
  if (!descriptorsOf(operation).length)
    return [warn(OWNER_REFERENCES, `Operation ${show(name)} has no descriptor, so it runs no group`, name)];
  // Until the operator has given an Operation its uid label, no group can have all the labels that it will list by.
  const labels = textEntriesAt(operation, LABELS);
  const listed =
    labels.some(([key]) => key === UID_LABEL) &&
    labels.every(([key, value]) => child(at(group, LABELS), key) === value);
  if (!listed || plannedStep(operation, nameOf(group))) return [];
  return [
    warn(LABELS, `it has all labels of Operation ${show(name)} but is not in its plan; the Operation will fail`, name),
  ];
}

// The Operation only ever adds warnings, so a failed look-up must not cost the denials or refuse the write.
function unreadOperation(error: unknown): Violation[] {
  if (!(error instanceof LookupError)) throw error;
  return [warn(OWNER_REFERENCES, 'its Operation could not be read, so its plan was not checked', null)];
}
