// The scheduler knows nothing of an image's OS, so in a mixed cluster it binds Linux Jobs to Windows nodes.
// Writes: the template's nodeSelector or required node affinity. Where the template is not ours to touch, because a
// queue or Terraform keeps its own copy, the required node affinity of each of the Job's Pods.

import { at, isAbsent, isObject, type JsonObject, type Path } from '../../../kube/json.ts';
import { withoutFields } from '../../../kube/json-edit.ts';
import { CRON_JOB, JOB, POD, sameKind } from '../../../kube/kinds.ts';
import { isFromTerraform } from '../../../kube/managed-fields.ts';
import { ANNOTATIONS, annotationOf, controllerOf, hasKind } from '../../../kube/metadata.ts';
import { hasRelease } from '../../../kube/version.ts';
import type { Attributes, Edit, MutatingRule, MutationResult, Update } from '../../rule.ts';
import { JOBS, probeJob } from '../job/match.ts';
import type { OsChoice } from './infer-os.ts';
import { isJobPod, JOB_PODS, needsPlacing, placePod } from './pods.ts';
import { JOB_CONTROLLERS, readController } from './statements.ts';
import { STORAGE } from './volumes.ts';
import { TEMPLATE, type Workload, workloadOf } from './workload.ts';
import {
  chooseForNew,
  decideAgain,
  explain,
  labelIn,
  POD_WRITES,
  placementChange,
  TEMPLATE_SELECTOR,
  TEMPLATE_WRITES,
  writeChoice,
} from './write-os.ts';

/** Says that a Job's Pods are placed instead of its template. */
const PLACEMENT = 'kube-usher.io/placement';
/** Holds a label that we took out of a suspended Job, as `key=os`. A queue's copy of the template may bring it back. */
const WITHDRAWN = 'kube-usher.io/withdrawn';
const PLACE_PODS: Edit = { path: [...ANNOTATIONS, PLACEMENT], value: 'pods' };
const SUSPEND: Path = ['spec', 'suspend'];
const MUTABLE_SCHEDULING_SINCE = 23;

export const jobOsLabel: MutatingRule = {
  id: 'job-os-label',
  description: 'Gives a Job that has chosen no OS the node label for one',
  phase: 'mutate',
  match: [...JOBS, ...JOB_PODS],
  defaultMode: 'enforce',
  reads: [JOB, ...JOB_CONTROLLERS, ...STORAGE],
  writes: [...TEMPLATE_WRITES, ...POD_WRITES, PLACE_PODS.path, [...ANNOTATIONS, WITHDRAWN]],
  atomicFields: [TEMPLATE_SELECTOR],
  remedy,
  probe: probeJob(),
  applies: (object, { target }, added) =>
    sameKind(target, POD)
      ? isJobPod(object) && needsPlacing(object, added)
      : isObject(at(object, [...TEMPLATE, 'spec'])),
  mutate: (object, attributes, added) =>
    (sameKind(attributes.target, POD) ? mutatePod : mutateJob)(object, attributes, added),
  restore,
};

async function mutatePod(pod: JsonObject, attributes: Attributes, added: Edit[]): Promise<MutationResult> {
  const job = await readController(pod, attributes);
  return job && (annotationOf(job, PLACEMENT) === PLACE_PODS.value || isFromTerraform(job))
    ? placePod(pod, attributes, added)
    : {};
}

async function mutateJob(job: JsonObject, attributes: Attributes, added: Edit[]): Promise<MutationResult> {
  const label = labelIn(added);
  const isSuspended = at(job, SUSPEND) === true;
  // A stored Job, which `scan` shows us, may have been suspended long after it was labelled.
  if (label && (!isSuspended || attributes.request.isStored))
    return decideAgain({ object: job, podPath: TEMPLATE, label, kept: added }, attributes);
  if (!label && annotationOf(job, PLACEMENT) !== undefined) return {};

  const workload = workloadOf(withoutFields(job, added), TEMPLATE);
  const choice = await chooseForNew(workload, attributes);
  if (!label && (choice.isSettled || !(isSuspended || isFromTerraform(job))))
    return writeChoice(workload, choice, attributes);
  return { withdrawn: label && added, ...leaveToPods(workload, choice) };
}

function leaveToPods(workload: Workload, choice: OsChoice): MutationResult {
  const isTerraform = isFromTerraform(workload.object);
  const cause = isTerraform
    ? 'Terraform would replace it if its spec changed'
    : 'it is suspended, and a queue may yet choose its nodes';
  const reason = `${cause}, so its Pods are placed instead; for now, ${choice.os ? `on ${choice.os}` : choice.reason}`;
  const edits = isTerraform || annotationOf(workload.object, PLACEMENT) !== undefined ? [] : [PLACE_PODS];
  return { edits, ...explain(workload, choice), reason };
}

function withoutReturnedLabel({ object, stored }: Update): MutationResult | undefined {
  const [key = '', os] = annotationOf(stored, WITHDRAWN)?.split('=') ?? [];
  const returned = [{ path: [...TEMPLATE_SELECTOR, key], value: os ?? '' }];
  const isBack =
    labelIn(returned) &&
    at(object, [...TEMPLATE_SELECTOR, key]) === os &&
    isAbsent(at(stored, [...TEMPLATE_SELECTOR, key]));
  return isBack
    ? { withdrawn: returned, reason: 'the update brought back the label that we had withdrawn' }
    : undefined;
}

/** A suspended Job that has never started may still change where it runs. */
async function restore(update: Update, attributes: Attributes): Promise<MutationResult | undefined> {
  const { object, stored, added, kept } = update;
  if (at(stored, SUSPEND) !== true || !isAbsent(at(stored, ['status', 'startTime']))) return undefined;
  const label = labelIn(added);
  if (!label) return withoutReturnedLabel(update);
  const change = placementChange(update);
  // An annotation on the Job itself is accepted even where the template, and so our choice, cannot change.
  if (!change || (change === 'annotation' && !hasRelease(attributes.cluster.version(), MUTABLE_SCHEDULING_SINCE)))
    return undefined;

  const result = await decideAgain({ object, podPath: TEMPLATE, label, kept }, attributes);
  if (result.edits?.length || (!result.withdrawn && kept.length)) return result;
  // A queue copies only the nodeSelector, and a Job that has opted out needs no notes.
  if (label.asAffinity || result.evidence === 'annotation') return { ...result, withdrawn: kept };
  const notes = [PLACE_PODS, { path: [...ANNOTATIONS, WITHDRAWN], value: `${label.key}=${label.os}` }];
  return {
    reason: 'its Pods are placed instead',
    ...result,
    withdrawn: kept,
    edits: notes.filter(({ path }) => isAbsent(at(object, path))),
  };
}

function remedy(object: JsonObject, unfilled: boolean): string {
  if (!unfilled) return 'Make the kube-usher.io/os annotation and the pod name one OS, and create the Job again.';
  if (hasKind(object, POD)) return 'If the Pod is on the wrong OS, delete it. The Job makes another, which is placed.';
  if (hasKind(controllerOf(object), CRON_JOB)) {
    return "The CronJob's next Job gets the label. Delete this one if its pod is on the wrong OS.";
  }
  return "A Job's template cannot be changed. If its pod may land on the wrong OS, delete the Job and create it again.";
}
