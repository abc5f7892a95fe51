// Walks every kind that has rules, a page at a time, and keeps only what is amiss.

import { type Api, hasStatus, type Query, resourcePath } from '../cluster/api.ts';
import { at, type JsonObject, textAt } from '../kube/json.ts';
import { apiVersionOf, POD, type Resource, resourceName, resourceOf } from '../kube/kinds.ts';
import { controllerOf, isBeingDeleted, namespaceOf, uidOf } from '../kube/metadata.ts';
import { type Inspection, type Inspector, inspect } from './inspect.ts';
import { addFinding, namespaceReportOf, type ScanReport, type Unread } from './report.ts';
import { type AddedLabel, addedLabel, refusal, unschedulable } from './stranded.ts';
import { type ScanTarget, scanTargets, servedResource } from './targets.ts';
import { isFinished } from './workloads.ts';

export { findingsOf } from './report.ts';

/** Memory peaks at several times the size of a page. */
const PAGE_SIZE = '250';
/** Objects that are inspected together, so that their controllers and owners are read side by side. */
const BATCH_SIZE = 25;
const EVENT = resourceOf('v1', 'Event');

export interface ScanOptions extends Inspector {
  api: Api;
  /** Default: the whole cluster. */
  namespace?: string;
  webhookNamespace: string;
  onProgress?(text: string): void;
}

interface Walk extends ScanOptions {
  report: ScanReport;
  /** By uid, the running objects that we gave a node label. `lacksPods` is true if its controller has none active. */
  labelled: Map<string | undefined, { label: AddedLabel; lacksPods: boolean }>;
}

/** The API server leaves the kind out of a list's items. */
async function* batchesOf(resource: Resource, query: Query, walk: Walk): AsyncGenerator<JsonObject[]> {
  const path = resourcePath(resource, { namespace: walk.namespace });
  const kind = { apiVersion: apiVersionOf(resource), kind: resource.kind };
  for await (const { items } of walk.api.pages(path, { limit: PAGE_SIZE, ...query })) {
    for (let first = 0; first < items.length; first += BATCH_SIZE) {
      yield items.slice(first, first + BATCH_SIZE).map((item) => ({ ...item, ...kind }));
    }
  }
}

async function* objectsOf(resource: Resource, query: Query, walk: Walk): AsyncGenerator<JsonObject> {
  for await (const batch of batchesOf(resource, query, walk)) yield* batch;
}

function isLeftOut(object: JsonObject, { policies, webhookNamespace }: Walk): boolean {
  const namespace = namespaceOf(object);
  return namespace === webhookNamespace || isBeingDeleted(object) || !!policies.exemption(namespace, undefined);
}

/** `inspection` is undefined for an object that is left out. */
function record(object: JsonObject, inspection: Inspection | undefined, walk: Walk): void {
  const { policies, report } = walk;
  const part = namespaceReportOf(report, namespaceOf(object));
  if (!inspection) {
    part.skipped++;
    return;
  }
  const { findings, complete } = inspection;
  for (const finding of findings) addFinding(report, object, finding);
  if (!findings.length) part[complete ? 'passed' : 'skipped']++;

  const isSettled = isFinished(object) || at(object, ['spec', 'nodeName']) || at(object, ['spec', 'suspend']);
  const label = isSettled ? undefined : addedLabel(object, policies);
  const hasPods = at(object, ['status', 'active']) || at(object, ['status', 'currentNumberScheduled']);
  if (label) walk.labelled.set(uidOf(object), { label, lacksPods: object.kind !== POD.kind && !hasPods });
}

async function walkResource(resource: Resource, labelSelector: string | undefined, walk: Walk): Promise<void> {
  const { namespace, report } = walk;
  let count = 0;
  for await (const batch of batchesOf(resource, labelSelector ? { labelSelector } : {}, walk)) {
    const inspections = await Promise.all(
      batch.map((each) => (isLeftOut(each, walk) ? undefined : inspect(each, resource, walk))),
    );
    for (const [index, object] of batch.entries()) record(object, inspections[index], walk);
    count += batch.length;
    walk.onProgress?.(`Scanning ${resource.plural}: ${count}`);
  }
  report.scanned[resource.kind] = count;
  // A report with nothing in it still replaces the last one.
  if (namespace || !resource.namespaced) namespaceReportOf(report, namespace);
}

/** Returns why the resource was not scanned, if it was not. */
async function walkTarget({ target, labelSelector }: ScanTarget, walk: Walk): Promise<Unread['cause'] | undefined> {
  // Discovery lags behind a new CRD, so it is asked only for what the rule does not say.
  const resource = target.kind ? (target as Resource) : await servedResource(walk.api, target);
  if (!resource) return 'absent';
  try {
    if (resource.namespaced || !walk.namespace) await walkResource(resource, labelSelector, walk);
    return undefined;
  } catch (error) {
    if (!hasStatus(error, 403, 404)) throw error;
    // RBAC is checked first, so a kind whose CRD is absent can be forbidden too. Anyone may read discovery.
    return error.status === 403 && (await servedResource(walk.api, target)) ? 'forbidden' : 'absent';
  }
}

function noteUnread({ target, labelSelector }: ScanTarget, cause: Unread['cause'], { namespace, report }: Walk): void {
  const resource = resourceName(target);
  const advice = cause === 'forbidden' && target.namespaced && !namespace ? '; try --namespace' : '';
  report.unread.set(resource, { resource, cause, consequence: `none were scanned${advice}` });
  // The Pods of Jobs only add to what the Jobs themselves show.
  if (cause === 'forbidden' && !labelSelector) report.unscanned.push(resource);
}

async function findUnschedulable(walk: Walk): Promise<void> {
  for await (const pod of objectsOf(POD, { fieldSelector: 'spec.nodeName=,status.phase=Pending' }, walk)) {
    const found = walk.labelled.get(uidOf(pod)) ?? walk.labelled.get(textAt(controllerOf(pod), ['uid']));
    const finding = found && unschedulable(pod, found.label, walk.cluster);
    if (finding) addFinding(walk.report, pod, finding);
  }
}

async function findRefused(walk: Walk): Promise<void> {
  if (![...walk.labelled.values()].some(({ lacksPods }) => lacksPods)) return;
  for await (const event of objectsOf(EVENT, { fieldSelector: 'reason=FailedCreate' }, walk)) {
    const { apiVersion, kind, ...metadata } = event.involvedObject as JsonObject;
    const found = walk.labelled.get(textAt(metadata, ['uid']));
    const finding = found?.lacksPods && refusal(event, found.label);
    if (finding) addFinding(walk.report, { apiVersion, kind, metadata }, finding);
  }
}

async function findStranded(walk: Walk): Promise<void> {
  const searches = [
    ['pods', findUnschedulable, 'Pods that our label leaves with no node are not found'],
    ['events', findRefused, 'Pods that are refused for our label are not found'],
  ] as const;
  for (const [resource, search, consequence] of walk.labelled.size ? searches : []) {
    await search(walk).catch((error) => {
      if (!hasStatus(error, 403)) throw error;
      walk.report.unread.set(resource, { resource, cause: 'forbidden', consequence });
    });
  }
}

/** A list in a misspelt namespace is empty, which would pass for a clean result. */
async function requireNamespace(api: Api, name: string): Promise<void> {
  try {
    await api.call('GET', `/api/v1/namespaces/${name}`);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
  }
}

/** `unread` is for what the cluster state could not read, now or during the scan. */
export async function scan(options: ScanOptions, unread: ScanReport['unread'] = new Map()): Promise<ScanReport> {
  const { api, policies, namespace } = options;
  if (namespace) await requireNamespace(api, namespace);
  const unjudged = policies.rules
    .filter(policies.isOn)
    .flatMap(({ id, needs }) => (needs?.length ? [{ rule: id, needs }] : []));
  const report: ScanReport = { scanned: {}, namespaces: new Map(), unread, unscanned: [], unjudged };
  const walk: Walk = { ...options, report, labelled: new Map() };
  for (const target of scanTargets(policies)) {
    const cause = await walkTarget(target, walk);
    if (cause) noteUnread(target, cause, walk);
  }
  await findStranded(walk);
  return report;
}
