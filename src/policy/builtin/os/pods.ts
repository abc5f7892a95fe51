// Which Pods the API server sends us, and how one is placed. A cluster must be able to start Pods without us, so
// these entries fail open whatever the settings say.

import { type JsonObject, textAt } from '../../../kube/json.ts';
import { DAEMON_SET, JOB, POD } from '../../../kube/kinds.ts';
import { annotationOf, controllerOf, hasKind } from '../../../kube/metadata.ts';
import { AFFINITY_TERMS, alwaysRequires, placementOf } from '../../../kube/scheduling.ts';
import { OS_KEYS } from '../../../kube/version.ts';
import type { Attributes, Edit, Match, MutationResult } from '../../rule.ts';
import { hasMarkers } from '../../webhook-entries.ts';
import { namesOs } from './statements.ts';
import { workloadOf } from './workload.ts';
import { chooseForNew, decideAgain, labelIn, writeChoice } from './write-os.ts';

const OS_LIST = `['${OS_KEYS.join("', '")}']`;
const TERMS = `object.spec.?${AFFINITY_TERMS.join('.?')}.orValue([])`;
/** As `namesNoOsOrNode`, for the API server. */
const NAMES_NO_OS_OR_NODE = [
  "object.spec.?nodeName.orValue('') == ''",
  `!object.spec.?nodeSelector.orValue({}).exists(key, key in ${OS_LIST})`,
  `(size(${TERMS}) == 0 || !${TERMS}.all(term, term.?matchExpressions.orValue([]).exists(each, each.?key.orValue('') in ${OS_LIST})))`,
].join(' && ');

function controlledBy(...kinds: string[]): string {
  const isController = "owner.?controller.orValue(false) && owner.apiVersion in ['batch/v1', 'apps/v1']";
  return `object.metadata.?ownerReferences.orValue([]).exists(owner, ${isController} && owner.kind in ['${kinds.join("', '")}'])`;
}

const pods = { targets: [POD], failurePolicy: 'Ignore' } as const;
const withoutJobLabel = { key: 'job-name', operator: 'DoesNotExist', values: [] };

export const JOB_PODS: Match[] = [
  {
    ...pods,
    name: 'job-pods',
    createOnly: true,
    objectSelector: { ...withoutJobLabel, operator: 'Exists' },
    onCreate: NAMES_NO_OS_OR_NODE,
  },
  // The Pods of a Job with a manual selector have no label that says so.
  {
    ...pods,
    name: 'unlabelled-job-pods',
    createOnly: true,
    objectSelector: withoutJobLabel,
    onCreate: `${controlledBy(JOB.kind)} && ${NAMES_NO_OS_OR_NODE}`,
    needsConditions: true,
  },
];

export const OTHER_PODS: Match = {
  ...pods,
  name: 'pods',
  objectSelector: withoutJobLabel,
  onCreate: `!${controlledBy(JOB.kind, DAEMON_SET.kind)} && ${NAMES_NO_OS_OR_NODE}`,
  needsConditionsWhenOff: true,
  // Only a bare Pod is ever applied again, and so may lose our affinity.
  onUpdate: `${hasMarkers('oldObject')} && !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))`,
};

/** True also for a Pod that carries our markers, whose OS may be our own. */
export function needsPlacing(pod: JsonObject, added: readonly Edit[]): boolean {
  return added.length > 0 || namesNoOsOrNode(pod);
}

function namesNoOsOrNode({ spec }: JsonObject): boolean {
  return !textAt(spec, ['nodeName']) && !alwaysRequires(placementOf(spec, []), namesOs);
}

export function isJobPod(pod: JsonObject): boolean {
  return hasKind(controllerOf(pod), JOB);
}

export function isNodePod(pod: JsonObject): boolean {
  return hasKind(controllerOf(pod), DAEMON_SET) || annotationOf(pod, 'kubernetes.io/config.mirror') !== undefined;
}

/** A Pod with nothing to decide leaves no record. */
export async function placePod(pod: JsonObject, attributes: Attributes, added: Edit[]): Promise<MutationResult> {
  const label = labelIn(added);
  if (label) return decideAgain({ object: pod, podPath: [], label, kept: added }, attributes);
  const workload = workloadOf(pod, []);
  const choice = await chooseForNew(workload, attributes);
  return choice.isSettled ? {} : writeChoice(workload, choice, attributes);
}
