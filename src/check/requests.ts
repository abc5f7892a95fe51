// The request that each input stands for.

import { randomUUID } from 'node:crypto';
import { printable, show } from '../kube/format.ts';
import { at, type JsonObject, type Path } from '../kube/json.ts';
import { apiVersionOf, CRON_JOB, type GroupKind, guessPlural, kindOf } from '../kube/kinds.ts';
import { hasKind, keyOf, nameOf, namespaceOf } from '../kube/metadata.ts';
import { type AdmissionRequest, MalformedReview, readReview } from '../kube/review.ts';
import { lineOf } from '../manifest/document.ts';
import type { Manifest } from '../manifest/manifests.ts';
import type { PolicySet } from '../policy/compile.ts';

export const JOB_TEMPLATE: Path = ['spec', 'jobTemplate'];
export const REVIEWED_OBJECT: Path = ['request', 'object'];

const CRONJOB_CONTROLLER = 'system:serviceaccount:kube-system:cronjob-controller';

export interface RequestOptions {
  policies: PolicySet;
  user?: string;
  /** For a manifest that names none. */
  namespace: string;
}

export function isCronJob(object: JsonObject): boolean {
  return hasKind(object, CRON_JOB);
}

export function isReview(object: JsonObject): boolean {
  return hasKind(object, { group: 'admission.k8s.io', kind: 'AdmissionReview' });
}

/** A dry run, in which an owner that is missing may be yet to come, and so is only warned of. */
export function creation(object: JsonObject, { policies, user, namespace }: RequestOptions): AdmissionRequest {
  const kind = kindOf(object);
  return {
    uid: randomUUID(),
    kind,
    name: nameOf(object),
    namespace: policies.targetOf({ kind })?.namespaced === false ? undefined : (namespaceOf(object) ?? namespace),
    operation: 'CREATE',
    userInfo: { username: user },
    object,
    dryRun: true,
  };
}

export function identityOf(object: JsonObject, options: RequestOptions): string {
  const { kind, namespace, name } = creation(object, options);
  return keyOf(kind, namespace, name);
}

/** The controller names the Job after the time of the run, which a `generateName` stands in for. */
export function cronJobCreation(cronJob: JsonObject, options: RequestOptions): AdmissionRequest {
  const template = at(cronJob, JOB_TEMPLATE);
  const name = nameOf(cronJob) ?? '';
  const metadata = {
    generateName: `${name}-`,
    namespace: namespaceOf(cronJob),
    labels: at(template, ['metadata', 'labels']),
    annotations: at(template, ['metadata', 'annotations']),
    ownerReferences: [{ apiVersion: 'batch/v1', kind: 'CronJob', name, controller: true }],
  };
  const job = { apiVersion: 'batch/v1', kind: 'Job', metadata, spec: at(template, ['spec']) };
  return creation(job, { ...options, user: CRONJOB_CONTROLLER });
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

/** Whether a broken file that holds this kind should have been judged. It may lack its `apiVersion` or its `kind`. */
export function seemsJudged({ group, kind }: GroupKind, { targets }: PolicySet): boolean {
  return [...targets, CRON_JOB].some((each) =>
    kind ? (!group || each.group === group) && each.plural === guessPlural(kind) : group !== '' && each.group === group,
  );
}

/** A misspelt kind would otherwise pass as one that is none of our business. */
export function refuseMisspeltKind(manifest: Manifest, { targets }: PolicySet): void {
  const { kind, group } = kindOf(manifest.object);
  const meant = [...targets, CRON_JOB].find(
    (each) => each.kind && essence(each.kind) === essence(kind) && (!group || essence(each.group) === essence(group)),
  );
  if (!meant) return;
  const found = `there is no kind ${show(kind)} in ${show(manifest.object.apiVersion)}`;
  throw mistakeIn(manifest, ['kind'], `${found}; expected ${meant.kind} in ${apiVersionOf(meant)}`);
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
