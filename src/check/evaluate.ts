// Takes each manifest through the writes that applying it would cause.

import type { Finding } from '../admission/decision.ts';
import type { Call } from '../audit/record.ts';
import { show } from '../kube/format.ts';
import { at, isObject, type Json, type JsonObject, type Path, textAt } from '../kube/json.ts';
import { withValue } from '../kube/json-edit.ts';
import { kindOf } from '../kube/kinds.ts';
import { ANNOTATIONS, LABELS, nameOf, SELECTOR_LABELS, TEMPLATE_LABELS, uidOf } from '../kube/metadata.ts';
import type { AdmissionRequest } from '../kube/review.ts';
import type { Manifest } from '../manifest/manifests.ts';
import { patched, statusWrite, type Webhook, write } from './api-server.ts';
import { applied, asNew, claimedBy, lastApplied, withoutNulls } from './apply.ts';
import {
  creation,
  cronJobCreation,
  identityOf,
  isCronJob,
  isReview,
  JOB_TEMPLATE,
  REVIEWED_OBJECT,
  type RequestOptions,
  refuseMisspeltKind,
  savedRequest,
} from './requests.ts';

const MAPS_OF_TEXT: readonly Path[] = [
  LABELS,
  ANNOTATIONS,
  TEMPLATE_LABELS,
  SELECTOR_LABELS,
  ['spec', 'template', 'spec', 'nodeSelector'],
];

export interface Result {
  manifest: Manifest;
  request: AdmissionRequest;
  /** Where the request's object is written in the manifest. */
  root: Path;
  calls: Call[];
  /** What the user should know, and no rule says. */
  notes: string[];
}

/** How the manifests are applied. */
export interface ApplyOptions extends RequestOptions {
  webhookNamespace: string;
  /** Stored objects or earlier manifests, which make a write an update. */
  old?: readonly JsonObject[];
  status?: boolean;
  serverSide?: boolean;
  replace?: boolean;
}

/** What fails a check, besides a refusal. */
export interface FailOptions {
  failOnChange?: boolean;
  failOnWarning?: boolean;
}

interface Simulation extends ApplyOptions {
  webhook: Webhook;
  /** The objects of `old`, by `identityOf`. */
  earlier: ReadonlyMap<string, JsonObject>;
}

export function isDenied({ calls }: Result): boolean {
  return calls.some(({ decision }) => decision.refusal);
}

/** A finding that the writer is warned of, or that would be a refusal if its rule were enforced. */
export function isWarning({ outcome, mode }: Finding): boolean {
  return outcome === 'warned' || outcome === 'would-deny' || (outcome === 'would-mutate' && mode === 'warn');
}

export function isChanged(result: Result): boolean {
  return result.calls.some(({ decision }) => decision.patch.length) && !isDenied(result);
}

export function isFailure(result: Result, { failOnChange, failOnWarning }: FailOptions): boolean {
  if (isDenied(result) || (failOnChange && isChanged(result))) return true;
  return failOnWarning === true && result.calls.some(({ decision }) => decision.findings.some(isWarning));
}

function atomicFieldsOf(manifest: JsonObject, options: RequestOptions): Path[] {
  return options.policies.rulesFor('mutate', creation(manifest, options)).flatMap((rule) => rule.atomicFields ?? []);
}

function newRequest(manifest: JsonObject, simulation: Simulation): AdmissionRequest {
  const object = withoutNulls(asNew(manifest));
  return creation(
    simulation.serverSide ? claimedBy(manifest, object, atomicFieldsOf(manifest, simulation)) : object,
    simulation,
  );
}

/** An earlier object that no cluster has stored is the last manifest, which the webhook filled when it was applied. */
async function storedAs(
  earlier: JsonObject,
  simulation: Simulation,
): Promise<{ stored: JsonObject; previous: Json | undefined }> {
  if (uidOf(earlier) || textAt(earlier, ['metadata', 'resourceVersion'])) {
    return { stored: withoutNulls(earlier), previous: lastApplied(earlier, simulation.serverSide === true) };
  }
  const { request, decision } = await simulation.webhook('mutate', newRequest(earlier, simulation));
  const status = withoutNulls(earlier.status);
  return { stored: { ...patched(request.object ?? {}, decision.patch), status }, previous: asNew(earlier) };
}

async function manifestRequest(manifest: JsonObject, simulation: Simulation): Promise<AdmissionRequest> {
  const request = newRequest(manifest, simulation);
  const earlier = nameOf(manifest) && simulation.earlier.get(identityOf(manifest, simulation));
  if (!earlier) return request;
  const { stored, previous } = await storedAs(earlier, simulation);
  // kubectl keeps its copy of the manifest in the annotations, so it never removes that map whole.
  const next = (!at(manifest, ANNOTATIONS) && withValue(asNew(manifest), ANNOTATIONS, {})) || asNew(manifest);
  const merged = simulation.replace
    ? next
    : applied({ stored, previous, next }, simulation.serverSide === true, atomicFieldsOf(manifest, simulation));
  return {
    ...request,
    operation: 'UPDATE',
    oldObject: stored,
    object: { ...withoutNulls(merged), status: stored.status },
  };
}

async function requestOf(
  manifest: Manifest,
  simulation: Simulation,
): Promise<Pick<Result, 'request' | 'root'> | undefined> {
  const { object } = manifest;
  if (isReview(object)) return { request: savedRequest(manifest), root: REVIEWED_OBJECT };
  if (isCronJob(object)) return { request: cronJobCreation(withoutNulls(object), simulation), root: JOB_TEMPLATE };
  if (simulation.policies.targetOf({ kind: kindOf(object) }))
    return { request: await manifestRequest(object, simulation), root: [] };
  refuseMisspeltKind(manifest, simulation.policies);
  return undefined;
}

/** The rules leave a value of the wrong type to the API server, and an unquoted `yes` or `01` is the usual cause. */
function unquotedValues(object: JsonObject | null | undefined): string[] {
  return MAPS_OF_TEXT.flatMap((path) => {
    const map = at(object, path);
    return Object.entries(isObject(map) ? map : {})
      .filter(([, value]) => typeof value === 'number' || typeof value === 'boolean')
      .map(
        ([key, value]) => `${path.join('.')}[${show(key)}] reads as ${value}, which the API server refuses; quote it`,
      );
  });
}

function hasStatus({ status }: JsonObject): boolean {
  return isObject(status) ? Object.keys(status).length > 0 : status !== undefined && status !== null;
}

/** Returns undefined for a kind that the webhook is not called for. */
export async function evaluate(manifest: Manifest, simulation: Simulation): Promise<Result | undefined> {
  const { webhook } = simulation;
  const asked = await requestOf(manifest, simulation);
  if (!asked) return undefined;
  const { request, root } = asked;
  if (request.namespace === simulation.webhookNamespace) {
    return { manifest, ...asked, calls: [], notes: ['the webhook is never called for its own namespace'] };
  }

  const { calls, stored } = await write(webhook, request);
  const notes = unquotedValues(request.object);
  if (!root.length && simulation.old && request.operation === 'CREATE')
    notes.push('it is not in --old, so it counts as new');
  if (!root.length && hasStatus(manifest.object)) {
    if (!simulation.status) notes.push('the API server drops its status; add --status to judge it as a status write');
    else if (stored)
      calls.push(await webhook('validate', statusWrite(request, stored, withoutNulls(manifest.object.status))));
  }
  return { manifest, ...asked, calls, notes };
}
