// An empty node selector means every node, and the label that marks the control plane differs between
// distributions and releases. So a group says which nodes it means, and gets the selector that fits this cluster.
// Writes: spec.nodeSelector, spec.nodeFilter.

import { show } from '../../../kube/format.ts';
import { at, isAbsent, type JsonObject, type Path } from '../../../kube/json.ts';
import { annotationOf, controllerOf, nameOf } from '../../../kube/metadata.ts';
import { CONTROL_PLANE_KEYS, controlPlaneKey } from '../../../kube/node-roles.ts';
import { isEmptySelector } from '../../../kube/selectors.ts';
import { OS_KEYS } from '../../../kube/version.ts';
import { deny } from '../../field-checks.ts';
import type { Attributes, Edit, MutatingRule, MutationResult, Violation } from '../../rule.ts';
import { ownerReference } from '../owner/owner-reference.ts';
import { operationOf } from '../owner/requested-owners.ts';
import { NODES_ANNOTATION } from './group-spec-checks.ts';
import { OPERATION, TASK_GROUPS } from './match.ts';
import { descriptorsOf, NODE_CHOICES, type NodeChoice, plannedStep } from './plan.ts';

const NODE_SELECTOR: Path = ['spec', 'nodeSelector'];
const EXPRESSIONS: Path = [...NODE_SELECTOR, 'matchExpressions'];
const NODE_FILTER: Path = ['spec', 'nodeFilter'];
const FILTERS: Partial<Record<NodeChoice, string>> = { 'first-control-plane': 'Head', 'other-control-plane': 'Tail' };

export const taskGroupNodeSelector: MutatingRule = {
  id: 'taskgroup-node-selector',
  description: "Fills a TaskGroup's empty node selector with this cluster's role label",
  phase: 'mutate',
  match: TASK_GROUPS,
  reads: [OPERATION],
  defaultMode: 'enforce',
  writes: [EXPRESSIONS, NODE_FILTER, ...OS_KEYS.map(osLabelPath)],
  unsetWhenEmpty: [NODE_FILTER],
  atomicFields: [EXPRESSIONS, NODE_FILTER],
  remedy: 'An empty node selector means every node. Set spec.nodeSelector, or delete the group and create it again.',
  mutate,
};

function osLabelPath(key: string): Path {
  return [...NODE_SELECTOR, 'matchLabels', key];
}

async function mutate(group: JsonObject, attributes: Attributes): Promise<MutationResult> {
  if (!isEmptySelector(at(group, NODE_SELECTOR))) return {};
  const { nodes, source } = await chooseNodes(group, attributes);
  if (!nodes) return { violations: await unknownPlan(group, attributes) };

  const version = attributes.cluster.version();
  const expressions =
    nodes === 'workers'
      ? CONTROL_PLANE_KEYS.map((key) => ({ key, operator: 'DoesNotExist' }))
      : [{ key: controlPlaneKey(attributes.cluster.nodes(), version), operator: 'Exists' }];
  const edits: Edit[] = [
    { path: EXPRESSIONS, value: expressions },
    // The operator's agents run only on Linux.
    { path: osLabelPath(version.osKey), value: 'linux' },
  ];
  const filter = FILTERS[nodes];
  const given = at(group, NODE_FILTER);
  if (filter && (isAbsent(given) || given === '')) edits.push({ path: NODE_FILTER, value: filter });
  return { edits, reason: `its node selector is empty; ${source} says ${nodes}` };
}

async function chooseNodes(group: JsonObject, attributes: Attributes): Promise<{ nodes?: NodeChoice; source: string }> {
  const asked = annotationOf(group, NODES_ANNOTATION);
  if (asked) return { nodes: NODE_CHOICES.find((choice) => choice === asked), source: NODES_ANNOTATION };
  const operation = (await operationOf(group, attributes))?.object;
  const fallback = descriptorsOf(operation)[0] === 'renewCertificates' ? 'control-plane' : undefined;
  return { nodes: plannedStep(operation, nameOf(group))?.nodes ?? fallback, source: "its Operation's plan" };
}

/** Without its Operation's plan the selector stays empty. In a dry run both objects may be new. */
async function unknownPlan(group: JsonObject, attributes: Attributes): Promise<Violation[]> {
  const operation =
    annotationOf(group, NODES_ANNOTATION) || attributes.request.dryRun
      ? undefined
      : await operationOf(group, attributes);
  if (!operation || operation.object) return [];
  const isRefusedAlready =
    !operation.referenced && !controllerOf(group) && attributes.modeOf(ownerReference) === 'enforce';
  if (isRefusedAlready) return [];
  return [
    deny(
      NODE_SELECTOR,
      `Operation ${show(operation.name)} cannot be read, so the empty spec.nodeSelector would mean every node`,
    ),
  ];
}
