// Takes each manifest through the writes that applying it would cause.

import { show } from '../kube/format.ts';
import { at, isObject, type Json, type JsonObject, type Path, textAt } from '../kube/json.ts';
import { withValue } from '../kube/json-edit.ts';
import { kindOf, sameKind } from '../kube/kinds.ts';
import { ANNOTATIONS, LABELS, nameOf, SELECTOR_LABELS, TEMPLATE_LABELS, uidOf } from '../kube/metadata.ts';
import type { AdmissionRequest } from '../kube/review.ts';
import type { Manifest } from '../manifest/manifests.ts';
import type { PolicySet } from '../policy/compile.ts';
import type { Target } from '../policy/rule.ts';
import { named, patched, statusWrite, type Webhook, write } from './api-server.ts';
import { applied, asNew, claimedBy, lastApplied, withoutNulls } from './apply.ts';
import { isJudged, refuseMisspeltKind } from './judged-kinds.ts';
import { creation, identityOf, isReview, REVIEWED_OBJECT, type RequestOptions, savedRequest } from './requests.ts';
import { isChanged, isDenied, type Result } from './result.ts';
import { childrenOf } from './workloads.ts';

const MAPS_OF_TEXT: readonly Path[] = [
  LABELS,
  ANNOTATIONS,
  TEMPLATE_LABELS,
  SELECTOR_LABELS,
  ['spec', 'nodeSelector'],
  ['spec', 'template', 'spec', 'nodeSelector'],
];

/** How the manifests are applied. */
export interface ApplyOptions extends RequestOptions {
  webhookNamespace: string;
  /** Stored objects or earlier manifests, which make a write an update. */
  old?: readonly JsonObject[];
  status?: boolean;
  serverSide?: boolean;
  replace?: boolean;
}

interface Simulation extends ApplyOptions {
  webhook: Webhook;
  /** The webhook, in a cluster that also holds these objects. */
  webhookWith(controllers: readonly JsonObject[]): Webhook;
  judged: readonly Target[];
  /** The objects of `old`, by `identityOf`. */
  earlier: ReadonlyMap<string, JsonObject>;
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

/** A write that is yet to be judged. */
type Asked = Omit<Result, 'calls' | 'notes'>;

/** With the object as it would be stored, unless the write is refused. */
async function resultOf(asked: Asked, webhook: Webhook, simulation: Simulation): Promise<[Result, JsonObject?]> {
  if (asked.request.namespace === simulation.webhookNamespace)
    return [
      { ...asked, calls: [], notes: ['the webhook is never called for its own namespace'] },
      asked.request.object ?? undefined,
    ];
  const { calls, stored } = await write(webhook, asked.request);
  return [{ ...asked, calls, notes: unquotedValues(asked.request.object) }, stored];
}

/** The creation of everything that descends from the first of `controllers`, whose own controllers are the rest. */
async function descendants(parent: Asked, controllers: JsonObject[], simulation: Simulation): Promise<Result[]> {
  const results: Result[] = [];
  for (const { object, root, user } of childrenOf(controllers[0] ?? {})) {
    const request = creation(object, { ...simulation, user });
    const asked = { manifest: parent.manifest, request, isChild: true, root: [...parent.root, ...root] };
    const [result, stored] = await resultOf(asked, simulation.webhookWith(controllers), simulation);
    results.push(result);
    if (stored) results.push(...(await descendants(asked, [named(stored), ...controllers], simulation)));
  }
  return results;
}

async function ownResult(asked: Asked, simulation: Simulation): Promise<[Result, JsonObject?]> {
  const { manifest, request } = asked;
  const [result, stored] = await resultOf(asked, simulation.webhook, simulation);
  if (!result.calls.length) return [result, stored];
  if (simulation.old && request.operation === 'CREATE') result.notes.push('it is not in --old, so it counts as new');
  if (!hasStatus(manifest.object)) return [result, stored];
  const status = withoutNulls(manifest.object.status);
  if (!simulation.status)
    result.notes.push('the API server drops its status; add --status to judge it as a status write');
  else if (stored) result.calls.push(await simulation.webhook('validate', statusWrite(request, stored, status)));
  return [result, stored];
}

function reasonsOf({ calls }: Result): string[] {
  return calls.flatMap(({ decision }) => decision.findings.map(({ reason }) => reason));
}

/** The first kind of object that a rule is meant for, and any other of which a rule has something new to say. */
function worthShowing(results: readonly Result[], policies: PolicySet): Result[] {
  const first = results.find((each) => isJudged(each.request, policies) || reasonsOf(each).length);
  if (!first) return [];
  const said = new Set(reasonsOf(first));
  return results.filter(
    (each) =>
      each.request.kind.kind === first.request.kind.kind ||
      isDenied(each) ||
      isChanged(each) ||
      reasonsOf(each).some((reason) => !said.has(reason)),
  );
}

/** Returns no result for a manifest that is none of the rules' business. */
export async function evaluate(manifest: Manifest, simulation: Simulation): Promise<Result[]> {
  const { object } = manifest;
  if (isReview(object)) {
    const saved = { manifest, request: savedRequest(manifest), isChild: false, root: REVIEWED_OBJECT };
    const [result] = await resultOf(saved, simulation.webhook, simulation);
    return [result];
  }
  refuseMisspeltKind(manifest, simulation.judged);
  const isKnown = simulation.judged.some((each) => sameKind(each, kindOf(object)));
  if (!isKnown && !simulation.policies.targetOf(creation(object, simulation))) return [];

  const asked = { manifest, request: await manifestRequest(object, simulation), isChild: false, root: [] };
  const [own, stored] = await ownResult(asked, simulation);
  const children = stored ? await descendants(asked, [named(stored)], simulation) : [];
  return worthShowing([own, ...children], simulation.policies);
}
