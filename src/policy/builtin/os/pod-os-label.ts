// Pods of Deployments, StatefulSets and operators land on the wrong OS just as a Job's do. Placing the Pod leaves its
// controller's template alone, so turning the rule on or off restarts nothing.
// Writes: spec.affinity.nodeAffinity, at creation only.

import { isObject, type JsonObject } from '../../../kube/json.ts';
import { isFromTerraform } from '../../../kube/managed-fields.ts';
import { REQUIRED_AFFINITY } from '../../../kube/scheduling.ts';
import type { Attributes, Edit, MutatingRule, MutationResult } from '../../rule.ts';
import { jobOsLabel } from './job-os-label.ts';
import { isJobPod, isNodePod, JOB_PODS, needsPlacing, OTHER_PODS, placePod } from './pods.ts';
import { POD_CONTROLLERS } from './statements.ts';
import { leftToTerraform } from './terraform.ts';
import { STORAGE } from './volumes.ts';
import { POD_WRITES } from './write-os.ts';

export const podOsLabel: MutatingRule = {
  id: 'pod-os-label',
  description: 'Gives any other Pod that has chosen no OS a node affinity for one',
  phase: 'mutate',
  match: [...JOB_PODS, OTHER_PODS],
  defaultMode: 'off',
  reads: [...POD_CONTROLLERS, ...STORAGE],
  writes: POD_WRITES,
  atomicFields: [['spec', ...REQUIRED_AFFINITY]],
  remedy: 'Name an OS in the pod template, or restart the workload so that its Pods are placed.',
  applies,
  mutate,
};

/** While Jobs have a rule of their own, a Job that it left alone was left alone on purpose. */
function applies(pod: JsonObject, attributes: Attributes, added: Edit[]): boolean {
  if (!isObject(pod.spec) || isNodePod(pod) || (isJobPod(pod) && attributes.modeOf(jobOsLabel) !== 'off')) return false;
  return needsPlacing(pod, added);
}

async function mutate(pod: JsonObject, attributes: Attributes, added: Edit[]): Promise<MutationResult> {
  const result = await placePod(pod, attributes, added);
  return isFromTerraform(pod) ? leftToTerraform(result) : result;
}
