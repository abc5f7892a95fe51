// The API server's own audit log. An event may hold whole objects, so only names, times, codes and paths are kept.

import { at, type JsonObject, listAt, textAt, textEntriesAt } from '../../kube/json.ts';
import { normalTime } from '../query/time.ts';
import { type WebhookCall, webhookCalls } from './webhook-calls.ts';

/** A write, as the API server logged it. Those that 0.1.0 imported lack the optional fields from `group` on. */
export interface ApiRequest {
  auditId: string;
  time: string;
  endTime: string;
  user: string;
  verb: string;
  /** Such as `jobs` or `jobs/status`. */
  resource: string;
  namespace?: string;
  /** For a `generateName`, only a log at the level RequestResponse has it. */
  name?: string;
  code: number;
  stored: boolean;
  recordIds: string[];
  /** Our webhooks that failed open. 1.21 does not say. */
  failedOpen: string[];
  group?: string;
  dryRun?: true;
  /** The user who really sent it, if `user` was impersonated. */
  impersonator?: string;
  /** The webhook that refused it. */
  deniedBy?: string;
  webhooks?: WebhookCall[];
}

const WRITE_VERBS = new Set(['create', 'update', 'patch', 'delete', 'deletecollection']);
/** Heartbeats and questions, which make up most of a cluster's writes. They count only if a webhook acted on them. */
const CHATTER = /^(leases\.coordination\.k8s\.io|events\.(events\.k8s\.io)?|\w+reviews\.auth\w+\.k8s\.io)$/;

export function isOurWebhook(name: string): boolean {
  return name.endsWith('.kube-usher.io');
}

/** Whether it names a record, or went past one of our webhooks. */
export function concernsUs({ recordIds, failedOpen }: ApiRequest): boolean {
  return recordIds.length > 0 || failedOpen.length > 0;
}

function isDryRun(event: JsonObject): boolean {
  // kubectl sends a deletion's options in the body, which the level Metadata leaves out.
  if (event.verb === 'delete' && listAt(event, ['requestObject', 'dryRun']).length) return true;
  return new URLSearchParams(textAt(event, ['requestURI'])?.split('?')[1]).has('dryRun');
}

function requestOf(event: JsonObject, start: Pick<ApiRequest, 'auditId' | 'time' | 'endTime'>): ApiRequest {
  const annotations = textEntriesAt(event, ['annotations']);
  const webhooks = webhookCalls(new Map(annotations));
  const code = Number(at(event, ['responseStatus', 'code'])) || 0;
  const dryRun = isDryRun(event);
  const target = (field: string): string | undefined => textAt(event, ['objectRef', field]);
  const [sender, impersonated] = ['user', 'impersonatedUser'].map((field) => textAt(event, [field, 'username']));
  // The rest of the message may quote the object.
  const denial = /^admission webhook "([-.\w]+)" denied/.exec(textAt(event, ['responseStatus', 'message']) ?? '');
  return {
    ...start,
    user: impersonated ?? sender ?? '',
    verb: textAt(event, ['verb']) ?? '',
    resource: [target('resource'), target('subresource')].filter(Boolean).join('/'),
    namespace: target('namespace'),
    name: target('name') ?? textAt(event, ['responseObject', 'metadata', 'name']),
    code,
    stored: code >= 200 && code < 300 && !dryRun,
    recordIds: annotations.filter(([key]) => key.endsWith('/id') && isOurWebhook(key.slice(0, -3))).map(([, id]) => id),
    failedOpen: [
      ...new Set(webhooks.filter(({ name, failedOpen }) => failedOpen && isOurWebhook(name)).map(({ name }) => name)),
    ],
    group: target('apiGroup') ?? '',
    dryRun: dryRun || undefined,
    impersonator: impersonated && sender,
    deniedBy: denial?.[1],
    webhooks,
  };
}

function isWorthKeeping(request: ApiRequest): boolean {
  const { resource, group, webhooks = [] } = request;
  if (concernsUs(request) || webhooks.some(({ changed, failedOpen }) => changed || failedOpen)) return true;
  return resource !== '' && !CHATTER.test(`${resource}.${group}`);
}

/** Returns undefined for an event without its id or times. `request` is there for a write that has been answered. */
export function readApiEvent(event: JsonObject): { time: string; endTime: string; request?: ApiRequest } | undefined {
  const auditId = textAt(event, ['auditID']);
  const [time, endTime] = [event.requestReceivedTimestamp, event.stageTimestamp].map(normalTime);
  if (!auditId || !time || !endTime) return undefined;
  if (!WRITE_VERBS.has(String(event.verb)) || event.stage === 'RequestReceived' || event.stage === 'ResponseStarted')
    return { time, endTime };
  const request = requestOf(event, { auditId, time, endTime });
  return { time, endTime, request: isWorthKeeping(request) ? request : undefined };
}
