// Walks every kind that has rules, a page at a time, and keeps only what is amiss.

import { type Api, hasStatus, resourcePath } from '../cluster/api.ts';
import { servedResources } from '../cluster/discovery.ts';
import type { JsonObject } from '../kube/json.ts';
import { apiVersionOf, type Resource, resourceName } from '../kube/kinds.ts';
import { isBeingDeleted, nameOf, namespaceOf, uidOf } from '../kube/metadata.ts';
import { type Inspector, inspect, type ScanFinding } from './inspect.ts';

/** Memory peaks at several times the size of a page. */
const PAGE_SIZE = '250';

export interface Subject {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
  uid?: string;
}

export interface Unread {
  resource: string;
  cause: 'absent' | 'forbidden';
  consequence: string;
}

/** The objects of one namespace, or the cluster-scoped ones. */
export interface NamespaceReport {
  passed: number;
  skipped: number;
  findings: (Subject & ScanFinding)[];
}

export interface ScanReport {
  /** How many objects were listed, for each kind that could be. */
  scanned: Record<string, number>;
  /** By namespace. The empty string stands for the cluster's scope. */
  namespaces: Map<string, NamespaceReport>;
  /** By resource. */
  unread: Map<string, Unread>;
  /** Those of `unread` that rules apply to, and that the caller may not list. With any, the scan proves nothing. */
  unscanned: string[];
}

export interface ScanOptions extends Inspector {
  api: Api;
  /** Default: the whole cluster. */
  namespace?: string;
  webhookNamespace: string;
  onProgress?(text: string): void;
}

type Walk = ScanOptions & { report: ScanReport };

function namespaceReportOf({ namespaces }: ScanReport, namespace = ''): NamespaceReport {
  const part = namespaces.get(namespace) ?? { passed: 0, skipped: 0, findings: [] };
  namespaces.set(namespace, part);
  return part;
}

async function visit(item: JsonObject, resource: Resource, walk: Walk): Promise<void> {
  const { policies, webhookNamespace, report } = walk;
  const [apiVersion, kind] = [apiVersionOf(resource), resource.kind];
  const namespace = namespaceOf(item);
  const part = namespaceReportOf(report, namespace);
  if (namespace === webhookNamespace || isBeingDeleted(item) || policies.exemption(namespace, undefined)) {
    part.skipped++;
    return;
  }
  const { findings, complete } = await inspect({ ...item, apiVersion, kind }, walk);
  const subject = { apiVersion, kind, namespace, name: nameOf(item) ?? '', uid: uidOf(item) };
  part.findings.push(...findings.map((finding) => ({ ...subject, ...finding })));
  if (!findings.length) part[complete ? 'passed' : 'skipped']++;
}

/** RBAC is checked first, so a kind whose CRD is absent can be forbidden too. Anyone may read discovery. */
async function noteUnread(resource: Resource, status: number, { api, namespace, report }: Walk): Promise<void> {
  const name = resourceName(resource);
  const exists =
    status === 403 && (await servedResources(api, resource)).some(({ plural }) => plural === resource.plural);
  const advice = exists && resource.namespaced && !namespace ? '; try --namespace' : '';
  report.unread.set(name, {
    resource: name,
    cause: exists ? 'forbidden' : 'absent',
    consequence: `none were scanned${advice}`,
  });
  if (exists) report.unscanned.push(name);
}

async function walkKind(resource: Resource, walk: Walk): Promise<void> {
  const { api, namespace, report } = walk;
  let count = 0;
  try {
    for await (const { items } of api.pages(resourcePath(resource, { namespace }), { limit: PAGE_SIZE })) {
      for (const item of items) await visit(item, resource, walk);
      count += items.length;
      walk.onProgress?.(`Scanning ${resource.plural}: ${count}`);
    }
    report.scanned[resource.kind] = count;
    // A report with nothing in it still replaces the last one.
    if (namespace || !resource.namespaced) namespaceReportOf(report, namespace);
  } catch (error) {
    if (count || !hasStatus(error, 403, 404)) throw error;
    await noteUnread(resource, error.status, walk);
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
  const report: ScanReport = { scanned: {}, namespaces: new Map(), unread, unscanned: [] };
  for (const resource of policies.targets as Resource[]) {
    if (resource.namespaced || !namespace) await walkKind(resource, { ...options, report });
  }
  return report;
}

export function findingsOf({ namespaces }: ScanReport): NamespaceReport['findings'] {
  return [...namespaces.values()].flatMap(({ findings }) => findings);
}
