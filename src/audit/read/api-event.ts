// The API server's own audit log. Only what identifies a request is kept: an event may hold whole objects.

import { at, type JsonObject, textAt, textEntriesAt } from '../../kube/json.ts';

/** A write that named a record of ours, or that one of our hooks could not be asked about. */
export interface ApiRequest {
  auditId: string;
  time: string;
  endTime: string;
  user: string;
  verb: string;
  resource: string;
  namespace?: string;
  /** For a `generateName`, only a log at the level RequestResponse has it. */
  name?: string;
  code: number;
  stored: boolean;
  recordIds: string[];
  /** The hooks that failed open. 1.21 does not say. */
  failedOpen: string[];
}

const OUR_DOMAIN = '.kube-usher.io';

export function isApiEvent({ kind, apiVersion }: JsonObject): boolean {
  return kind === 'Event' && typeof apiVersion === 'string' && apiVersion.startsWith('audit.k8s.io/');
}

function timeAt(event: JsonObject, field: string): string | undefined {
  const time = new Date(textAt(event, [field]) ?? '');
  return time.getTime() >= 0 && time.getUTCFullYear() <= 9999 ? time.toISOString() : undefined;
}

/** Gives nothing for an event that lacks what every event has. */
export function readApiEvent(event: JsonObject): { time: string; endTime: string; request?: ApiRequest } | undefined {
  const auditId = textAt(event, ['auditID']);
  const [time, endTime] = [timeAt(event, 'requestReceivedTimestamp'), timeAt(event, 'stageTimestamp')];
  if (!auditId || !time || !endTime) return undefined;

  const annotations = textEntriesAt(event, ['annotations']);
  const recordIds = annotations.filter(([key]) => key.endsWith(`${OUR_DOMAIN}/id`));
  const failedOpen = annotations.filter(([key, hook]) => key.startsWith('failed-open.') && hook.endsWith(OUR_DOMAIN));
  if (!recordIds.length && !failedOpen.length) return { time, endTime };

  const code = Number(at(event, ['responseStatus', 'code'])) || 0;
  const dryRun = new URLSearchParams(textAt(event, ['requestURI'])?.split('?')[1]).has('dryRun');
  const target = (field: string): string | undefined => textAt(event, ['objectRef', field]);
  const request: ApiRequest = {
    auditId,
    time,
    endTime,
    user: textAt(event, ['impersonatedUser', 'username']) ?? textAt(event, ['user', 'username']) ?? '',
    verb: textAt(event, ['verb']) ?? '',
    resource: [target('resource'), target('subresource')].filter(Boolean).join('/'),
    namespace: target('namespace'),
    name: target('name') ?? textAt(event, ['responseObject', 'metadata', 'name']),
    code,
    stored: code >= 200 && code < 300 && !dryRun,
    recordIds: recordIds.map(([, id]) => id),
    failedOpen: [...new Set(failedOpen.map(([, hook]) => hook))],
  };
  return { time, endTime, request };
}
