// Takes each manifest through the writes that applying it would cause.

import type { PatchOperation } from '../admission/decision.ts';
import type { AdmissionRequest } from '../admission/review.ts';
import type { Call } from '../audit/record.ts';
import type { CheckFlags } from '../cli/check/flags.ts';
import { keyOf, kindOf } from '../cluster/file-facts.ts';
import { show } from '../kube/format.ts';
import { at, isObject, type Json, type JsonObject, type Path, textAt } from '../kube/json.ts';
import { familyOf } from '../kube/kinds.ts';
import { ANNOTATIONS, LABELS, nameOf, SELECTOR_LABELS, TEMPLATE_LABELS, uidOf } from '../kube/metadata.ts';
import type { Manifest } from '../manifest/manifests.ts';
import { POD } from '../policy/builtin/os/choose-os.ts';
import { patched, statusWrite, type Webhook, write } from './api-server.ts';
import { applied, asNew, claimedBy, lastApplied, withoutNulls } from './apply.ts';
import {
  creation,
  cronJobCreation,
  isCronJob,
  isReview,
  JOB_TEMPLATE,
  REVIEWED_OBJECT,
  type Requester,
  refuseMisspeltKind,
  savedRequest,
} from './requests.ts';

const MAPS_OF_TEXT: readonly Path[] = [LABELS, ANNOTATIONS, TEMPLATE_LABELS, SELECTOR_LABELS, [...POD, 'nodeSelector']];

export interface Result {
  manifest: Manifest;
  request: AdmissionRequest;
  /** Where the request's object is written in the manifest. */
  root: Path;
  calls: Call[];
  patch: readonly PatchOperation[];
  /** What the user should know, and no rule says. */
  notes: string[];
  /** It names an Operation that is not among the facts, and so was filled as if outside its plan. */
  lacksOperation?: boolean;
}

export interface Scene {
  webhook: Webhook;
  flags: CheckFlags;
  requester: Requester;
  /** The objects of `--old`, by `identityOf`. */
  earlier: ReadonlyMap<string, JsonObject>;
}

export function identityOf(object: JsonObject, requester: Requester): string {
  const { kind, namespace, name } = creation(object, requester);
  return keyOf(kind, namespace, name);
}

export function isDenied({ calls }: Result): boolean {
  return calls.some(({ decision }) => decision.refusal);
}

export function isChanged(result: Result): boolean {
  return result.patch.length > 0 && !isDenied(result);
}

function newRequest(manifest: JsonObject, { flags, requester }: Scene): AdmissionRequest {
  const object = withoutNulls(asNew(manifest));
  return creation(flags.serverSide ? claimedBy(manifest, object) : object, requester);
}

/** An earlier object that no cluster has stored is the last manifest, which the webhook filled when it was applied. */
async function storedAs(
  earlier: JsonObject,
  scene: Scene,
): Promise<{ stored: JsonObject; previous: Json | undefined }> {
  if (uidOf(earlier) || textAt(earlier, ['metadata', 'resourceVersion'])) {
    return { stored: withoutNulls(earlier), previous: lastApplied(earlier, scene.flags.serverSide === true) };
  }
  const { request, decision } = await scene.webhook('mutate', newRequest(earlier, scene));
  const status = withoutNulls(earlier.status);
  return { stored: { ...patched(request.object ?? {}, decision.patch), status }, previous: asNew(earlier) };
}

async function manifestRequest(manifest: JsonObject, scene: Scene): Promise<AdmissionRequest> {
  const request = newRequest(manifest, scene);
  const earlier = nameOf(manifest) && scene.earlier.get(identityOf(manifest, scene.requester));
  if (!earlier) return request;
  const { stored, previous } = await storedAs(earlier, scene);
  const next = asNew(manifest);
  const merged = scene.flags.replace ? next : applied({ stored, previous, next }, scene.flags.serverSide === true);
  return {
    ...request,
    operation: 'UPDATE',
    oldObject: stored,
    object: { ...withoutNulls(merged), status: stored.status },
  };
}

async function requestOf(manifest: Manifest, scene: Scene): Promise<Pick<Result, 'request' | 'root'> | undefined> {
  const { object } = manifest;
  if (isReview(object)) return { request: savedRequest(manifest), root: REVIEWED_OBJECT };
  if (isCronJob(object)) return { request: cronJobCreation(withoutNulls(object), scene.requester), root: JOB_TEMPLATE };
  if (familyOf(kindOf(object))) return { request: await manifestRequest(object, scene), root: [] };
  refuseMisspeltKind(manifest);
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

/** Nothing for a kind that the webhook is not called for. */
export async function judge(manifest: Manifest, scene: Scene): Promise<Result | undefined> {
  const { webhook, flags } = scene;
  const asked = await requestOf(manifest, scene);
  if (!asked) return undefined;
  const { request, root } = asked;
  if (request.namespace === flags.webhookNamespace) {
    return { manifest, ...asked, calls: [], patch: [], notes: ['the webhook is never called for its own namespace'] };
  }

  const { calls, patch, stored } = await write(webhook, request);
  const notes = unquotedValues(request.object);
  if (!root.length && flags.old && request.operation === 'CREATE')
    notes.push('it is not in --old, so it counts as new');
  if (!root.length && hasStatus(manifest.object)) {
    if (!flags.status) notes.push('the API server drops its status; add --status to judge it as a status write');
    else if (stored)
      calls.push(await webhook('validate', statusWrite(request, stored, withoutNulls(manifest.object.status))));
  }
  return { manifest, ...asked, calls, patch, notes };
}
