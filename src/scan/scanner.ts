// Walks every kind that has rules, a page at a time, and keeps only what is amiss.

import type { WebhookFlags } from '../cli/check/flags.ts';
import { progressLine } from '../cli/output/terminal.ts';
import { type Api, hasStatus, resourcePath } from '../cluster/api.ts';
import { resourceName } from '../cluster/snapshot-owners.ts';
import { type JsonObject, textAt } from '../kube/json.ts';
import { FAMILIES, RESOURCES, type Resource } from '../kube/kinds.ts';
import { isBeingDeleted, nameOf, uidOf } from '../kube/metadata.ts';
import { type Flaw, type Inspector, inspect } from './inspect.ts';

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
export interface Tally {
  passed: number;
  skipped: number;
  findings: (Subject & Flaw)[];
}

export interface Survey {
  /** How many objects were listed, for each kind that could be. */
  scanned: Record<string, number>;
  /** By namespace. The empty string stands for the cluster's scope. */
  tallies: Map<string, Tally>;
  /** By resource. */
  unread: Map<string, Unread>;
}

interface Walk {
  api: Api;
  inspector: Inspector;
  flags: WebhookFlags;
  survey: Survey;
}

function tallyOf({ tallies }: Survey, namespace = ''): Tally {
  const tally = tallies.get(namespace) ?? { passed: 0, skipped: 0, findings: [] };
  tallies.set(namespace, tally);
  return tally;
}

async function visit(item: JsonObject, { group, version, kind }: Resource, walk: Walk): Promise<void> {
  const { inspector, flags, survey } = walk;
  const apiVersion = `${group}/${version}`;
  const namespace = textAt(item, ['metadata', 'namespace']);
  const tally = tallyOf(survey, namespace);
  if (
    namespace === flags.webhookNamespace ||
    isBeingDeleted(item) ||
    inspector.settings.exemption(namespace, undefined)
  ) {
    tally.skipped++;
    return;
  }
  const { flaws, complete } = await inspect({ ...item, apiVersion, kind }, inspector);
  const subject = { apiVersion, kind, namespace, name: nameOf(item) ?? '', uid: uidOf(item) };
  tally.findings.push(...flaws.map((flaw) => ({ ...subject, ...flaw })));
  if (!flaws.length) tally[complete ? 'passed' : 'skipped']++;
}

function unreadKind(kind: Resource, status: number, { namespace }: WebhookFlags): Unread {
  const advice = kind.namespaced && !namespace ? '; try --namespace' : '';
  const cause = status === 404 ? 'absent' : 'forbidden';
  return { resource: resourceName(kind), cause, consequence: `none were scanned${advice}` };
}

async function walkKind(resource: Resource, walk: Walk): Promise<void> {
  const { api, flags, survey } = walk;
  const progress = progressLine();
  let count = 0;
  try {
    for await (const { items } of api.pages(resourcePath(resource, { namespace: flags.namespace }), {
      limit: PAGE_SIZE,
    })) {
      for (const item of items) await visit(item, resource, walk);
      count += items.length;
      progress.update(`Scanning ${resource.plural}: ${count}`);
    }
    survey.scanned[resource.kind] = count;
    // A report with nothing in it still replaces the last one.
    if (flags.namespace || !resource.namespaced) tallyOf(survey, flags.namespace);
  } catch (error) {
    if (count || !hasStatus(error, 403, 404)) throw error;
    const unread = unreadKind(resource, error.status, flags);
    survey.unread.set(unread.resource, unread);
  } finally {
    progress.clear();
  }
}

export async function walkCluster(walk: Walk): Promise<void> {
  const resources = FAMILIES.flatMap((family) => RESOURCES[family]);
  for (const resource of resources.filter(({ namespaced }) => namespaced || !walk.flags.namespace)) {
    await walkKind(resource, walk);
  }
}

export function findingsOf({ tallies }: Survey): Tally['findings'] {
  return [...tallies.values()].flatMap(({ findings }) => findings);
}
