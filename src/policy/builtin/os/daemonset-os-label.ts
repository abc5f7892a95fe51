// A DaemonSet with no OS gets a pod on every node, and on each node of the other OS that pod fails for ever.
// Writes: the template's nodeSelector or required node affinity. Any change of the template rolls every pod, so an
// update gets it only if it changes the placement itself.

import { isDeepStrictEqual } from 'node:util';
import { at, isObject, type JsonObject } from '../../../kube/json.ts';
import { withoutFields } from '../../../kube/json-edit.ts';
import { DAEMON_SET } from '../../../kube/kinds.ts';
import { isFromTerraform } from '../../../kube/managed-fields.ts';
import type { Attributes, Edit, MutatingRule, MutationResult, Update } from '../../rule.ts';
import { windowsImageOf } from './hints.ts';
import { leftToTerraform } from './terraform.ts';
import { STORAGE } from './volumes.ts';
import { TEMPLATE, workloadOf } from './workload.ts';
import {
  chooseForNew,
  decideAgain,
  labelIn,
  placementChange,
  TEMPLATE_SELECTOR,
  TEMPLATE_WRITES,
  writeChoice,
} from './write-os.ts';

export const daemonSetOsLabel: MutatingRule = {
  id: 'daemonset-os-label',
  description: 'Gives a DaemonSet that has chosen no OS the node label for one',
  phase: 'mutate',
  // DaemonSets run the pod network, which we need in order to answer, and not only in kube-system.
  match: [{ name: 'daemonsets', targets: [DAEMON_SET], failurePolicy: 'Ignore', onUpdate: 'true' }],
  defaultMode: 'off',
  reads: STORAGE,
  writes: TEMPLATE_WRITES,
  atomicFields: [TEMPLATE_SELECTOR],
  remedy: 'Add kubernetes.io/os to the nodeSelector of its template. That restarts its pods.',
  applies: (daemonSet) => isObject(at(daemonSet, [...TEMPLATE, 'spec'])),
  mutatesUpdate: (stored, object) => placementChange({ stored, object, added: [], kept: [] }) !== undefined,
  mutate,
  restore,
};

async function mutate(object: JsonObject, attributes: Attributes, added: Edit[]): Promise<MutationResult> {
  const label = labelIn(added);
  if (label) return decideAgain({ object, podPath: TEMPLATE, label, kept: added }, attributes);
  const workload = workloadOf(object, TEMPLATE);
  const result = writeChoice(workload, await chooseForNew(workload, attributes), attributes);
  return isFromTerraform(object) ? leftToTerraform(result) : result;
}

/** Any change of the template rolls the pods anyway, so our choice gets a second look then. */
async function restore(update: Update, attributes: Attributes): Promise<MutationResult | undefined> {
  const { object, stored, added, kept } = update;
  const label = labelIn(added);
  const before = workloadOf(withoutFields(stored, added), TEMPLATE);
  const after = workloadOf(withoutFields(object, kept), TEMPLATE);
  const afresh =
    placementChange(update) !== undefined || (windowsImageOf(before) !== undefined && !windowsImageOf(after));
  if (!label || (!afresh && isDeepStrictEqual(before.pod, after.pod))) return undefined;
  const result = await decideAgain({ object, podPath: TEMPLATE, label, kept }, attributes, afresh);
  // With nothing of ours left and nothing to add, the markers go.
  return { withdrawn: kept.length ? undefined : [], ...result };
}
