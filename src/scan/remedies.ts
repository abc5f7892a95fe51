// What to do about each rule's findings. The webhook fills only new objects, so most come down to creating one again.

import { at, type JsonObject, listAt } from '../kube/json.ts';
import { controllerOf, hasKind } from '../kube/metadata.ts';

export const STALE_OWNER_REMEDY =
  'The garbage collector deletes an object whose owners are gone. To keep it, remove the reference or give it the uid of the present owner.';

const MEND_STATUS =
  'Correct the program that writes this status. Until then, mend it with kubectl edit --subresource=status.';

const REMEDIES: Record<string, string> = {
  'job-os-label': 'Make the kube-usher.io/os annotation and the pod name one OS, and create the Job again.',
  'job-selector-labels': 'Delete the Job and create it again.',
  'owner-reference':
    'Make sure that the owner exists and is of an allowed kind. Then add the reference, or delete the object and create it again.',
  'taskgroup-labels': 'Delete the group and create it again, so that the webhook fills its labels and selector.',
  'taskgroup-node-selector':
    'An empty node selector means every node. Set spec.nodeSelector, or delete the group and create it again.',
  'taskgroup-spec': "Correct the group's spec before the operator runs it, or delete the group.",
  'operation-spec': "Correct the Operation's spec, or delete it.",
  'nodegroup-status': MEND_STATUS,
  'taskgroup-status': MEND_STATUS,
  'job-status': MEND_STATUS,
};

function hasEnded(job: JsonObject): boolean {
  return listAt(job, ['status', 'conditions']).some(
    (each) => ['Complete', 'Failed'].includes(String(at(each, ['type']))) && at(each, ['status']) === 'True',
  );
}

function missingOsRemedy(job: JsonObject): string {
  if (hasEnded(job)) return 'It has ended, so nothing is at risk. Delete it to clear the finding.';
  if (hasKind(controllerOf(job), { group: 'batch', kind: 'CronJob' })) {
    return "The CronJob's next Job gets the label. Delete this one if its pod is on the wrong OS.";
  }
  return "A Job's template cannot be changed. If its pod may land on the wrong OS, delete the Job and create it again.";
}

/** `unfilled` tells something that the rule would have added from something that it objects to. */
export function remedyFor(rule: string, object: JsonObject, unfilled: boolean): string {
  if (rule === 'job-os-label' && unfilled) return missingOsRemedy(object);
  return REMEDIES[rule] ?? 'Correct the object, or delete it and create it again.';
}
