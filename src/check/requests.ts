// The request that each input stands for.

import { randomUUID } from 'node:crypto';
import { type AdmissionRequest, MalformedReview, readReview } from '../admission/review.ts';
import { kindOf } from '../cluster/file-facts.ts';
import { printable, show } from '../kube/format.ts';
import { at, type JsonObject, type Path, textAt } from '../kube/json.ts';
import { familyOf, RESOURCES } from '../kube/kinds.ts';
import { hasKind, nameOf } from '../kube/metadata.ts';
import { lineOf } from '../manifest/document.ts';
import type { Manifest } from '../manifest/manifests.ts';

export const JOB_TEMPLATE: Path = ['spec', 'jobTemplate'];
export const REVIEWED_OBJECT: Path = ['request', 'object'];

const CRONJOB = { group: 'batch', version: 'v1', kind: 'CronJob' };
const JUDGED_KINDS = [...Object.values(RESOURCES).flat(), CRONJOB];
const CRONJOB_CONTROLLER = 'system:serviceaccount:kube-system:cronjob-controller';

export interface Requester {
  username: string | undefined;
  /** For a manifest that names none. */
  namespace: string;
}

export function isCronJob(object: JsonObject): boolean {
  return hasKind(object, CRONJOB);
}

export function isReview(object: JsonObject): boolean {
  return hasKind(object, { group: 'admission.k8s.io', kind: 'AdmissionReview' });
}

/** A dry run, in which an owner that is missing may be yet to come, and so is only warned of. */
export function creation(object: JsonObject, { username, namespace }: Requester): AdmissionRequest {
  const kind = kindOf(object);
  return {
    uid: randomUUID(),
    kind,
    name: nameOf(object),
    namespace: familyOf(kind) === 'Job' ? (textAt(object, ['metadata', 'namespace']) ?? namespace) : undefined,
    operation: 'CREATE',
    userInfo: { username },
    object,
    dryRun: true,
  };
}

/** The controller names the Job after the time of the run, which a `generateName` stands in for. */
export function cronJobCreation(cronJob: JsonObject, { namespace }: Requester): AdmissionRequest {
  const template = at(cronJob, JOB_TEMPLATE);
  const name = nameOf(cronJob) ?? '';
  const metadata = {
    generateName: `${name}-`,
    namespace: textAt(cronJob, ['metadata', 'namespace']),
    labels: at(template, ['metadata', 'labels']),
    annotations: at(template, ['metadata', 'annotations']),
    ownerReferences: [{ apiVersion: 'batch/v1', kind: 'CronJob', name, controller: true }],
  };
  const job = { apiVersion: 'batch/v1', kind: 'Job', metadata, spec: at(template, ['spec']) };
  return creation(job, { username: CRONJOB_CONTROLLER, namespace });
}

function mistakeIn(manifest: Manifest, field: Path, cause: string): Error {
  return new Error(printable(`${manifest.source.name}:${lineOf(manifest.source, manifest, field)}: ${cause}`));
}

function essence(text: string): string {
  return text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^a-z0-9]/g, '');
}

/** A misspelt kind would otherwise pass as one that is none of our business. */
export function refuseMisspeltKind(manifest: Manifest): void {
  const { kind, group } = kindOf(manifest.object);
  const meant = JUDGED_KINDS.find(
    (each) => essence(each.kind) === essence(kind) && (!group || essence(each.group) === essence(group)),
  );
  if (!meant) return;
  const found = `there is no kind ${show(kind)} in ${show(manifest.object.apiVersion)}`;
  throw mistakeIn(manifest, ['kind'], `${found}; expected ${meant.kind} in ${meant.group}/${meant.version}`);
}

/** A saved review holds an object that the API server has already prepared. */
export function savedRequest(manifest: Manifest): AdmissionRequest {
  try {
    return { ...readReview(manifest.object), dryRun: true };
  } catch (error) {
    if (!(error instanceof MalformedReview)) throw error;
    throw mistakeIn(manifest, ['request'], error.message);
  }
}
