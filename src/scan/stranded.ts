// Finds workloads whose Pods are refused, or fit no node, because of a node label that we made them require.

import { additionsTo, isMarked } from '../admission/markers.ts';
import type { ClusterState } from '../kube/cluster-state.ts';
import { at, type JsonObject, textAt } from '../kube/json.ts';
import { annotationOf, MUTATED_BY } from '../kube/metadata.ts';
import type { NodeSet } from '../kube/node-index.ts';
import { eligibleNodes, type Placement, placementOf } from '../kube/scheduling.ts';
import { type Requirement, soleValue } from '../kube/selectors.ts';
import type { PolicySet } from '../policy/compile.ts';
import type { Edit } from '../policy/rule.ts';
import type { ScanFinding } from './report.ts';
import { conditionOf } from './workloads.ts';

/** How the PodNodeSelector plugin refuses a Pod. Other refusals of a node selector quote its key. */
const SELECTOR_CONFLICT = 'node label selector';
/** The scheduler's words for a node that would take the Pod if it had room. */
const NO_ROOM = /Insufficient (cpu|memory)|Too many pods/;
const REMEDY =
  'Name its OS in the annotation kube-usher.io/os, or opt out with "none", and create it again. ' +
  'If another webhook or its namespace chooses its nodes, turn on the rule for Pods instead of the one for templates.';

/** A node label that a rule made an object's Pods require. */
export interface AddedLabel {
  rule: string;
  key: string;
  value: string;
}

function labelIn({ path, value }: Edit): Omit<AddedLabel, 'rule'>[] {
  if (path.at(-2) === 'nodeSelector') return [{ key: `${path.at(-1)}`, value: `${value}` }];
  if (!path.includes('nodeSelectorTerms')) return [];
  return [{ key: textAt(value, ['key']) ?? '', value: textAt(value, ['values', 0]) ?? '' }];
}

export function addedLabel(object: JsonObject, { rules }: PolicySet): AddedLabel | undefined {
  if (!isMarked(object)) return undefined;
  const mutating = rules.filter((rule) => rule.phase === 'mutate');
  const labels = [...additionsTo(object, mutating)].flatMap(([{ id }, edits]) =>
    edits.flatMap(labelIn).map((label) => ({ rule: id, ...label })),
  );
  // Two rules may write the same path. The other marker says which one did.
  const authors = annotationOf(object, MUTATED_BY)?.split(',') ?? [];
  return labels.find(({ rule }) => authors.includes(rule));
}

function finding({ rule, key, value }: AddedLabel, result: ScanFinding['result'], trouble: string): ScanFinding {
  return { result, rule, problem: `with the ${key}=${value} that we added, ${trouble}`, remedy: REMEDY };
}

/** `event` is a controller's FailedCreate. */
export function refusal(event: JsonObject, label: AddedLabel): ScanFinding | undefined {
  const message = textAt(event, ['message']) ?? '';
  if (!message.includes(label.key) && !message.includes(SELECTOR_CONFLICT)) return undefined;
  // The start of the message holds a Pod's name, which differs at each try.
  return finding(label, 'fail', `its Pods are refused: ${message.replace(/^.*? is forbidden: /, '')}`);
}

function nodesFor(placement: Placement, cluster: ClusterState): NodeSet {
  return cluster.nodes().tolerated(eligibleNodes(cluster.nodes(), placement), placement.tolerations);
}

/** A failure if our label alone leaves the Pod no node. A warning if the nodes that it leaves are unfit, not just full. */
export function unschedulable(pod: JsonObject, label: AddedLabel, cluster: ClusterState): ScanFinding | undefined {
  const condition = conditionOf(pod, 'PodScheduled');
  if (at(condition, ['reason']) !== 'Unschedulable') return undefined;
  const placement = placementOf(pod.spec, []);
  // An empty term would match no node, so ours gives way to a requirement that every node meets.
  const relaxed = (each: Requirement): Requirement =>
    each.key === label.key && soleValue(each) === label.value ? { ...each, operator: 'NotIn', values: [] } : each;
  const { requirements, terms } = placement;
  const withOurs = nodesFor(placement, cluster);
  const withoutOurs = nodesFor(
    { ...placement, requirements: requirements.map(relaxed), terms: terms.map((term) => term.map(relaxed)) },
    cluster,
  );
  if (withOurs === withoutOurs) return undefined;
  if (!withOurs) return finding(label, 'fail', 'no node fits; without it, one would');
  const message = textAt(condition, ['message']) ?? '';
  return NO_ROOM.test(message) ? undefined : finding(label, 'warn', `the scheduler says: ${message}`);
}
