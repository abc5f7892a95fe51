// The phrases of an object's story.

import { objectText } from '../query/format.ts';
import { shortTime } from '../query/time.ts';
import type { ApiRequest } from '../read/api-event.ts';
import type { PatchStep, WebhookCall } from '../read/webhook-calls.ts';
import type { StoryWrite } from './story.ts';

function resultText({ stored, dryRun, deniedBy, code }: ApiRequest): string {
  if (stored) return 'stored';
  const failure = deniedBy ? `denied by ${deniedBy}` : `HTTP ${code}`;
  if (!dryRun) return `not stored (${failure})`;
  return code < 300 ? 'a dry run' : `a dry run (${failure})`;
}

export function writeText({ time, request, records: [record] }: StoryWrite): string {
  if (request) {
    const { verb, resource, namespace, name = '(name not logged)', user, impersonator } = request;
    const writer = impersonator ? `${impersonator} as ${user}` : user;
    return `${shortTime(time)} ${verb} ${resource} ${namespace ? `${namespace}/` : ''}${name} by ${writer}: ${resultText(request)}`;
  }
  if (!record) return shortTime(time);
  const result = `${record.allowed ? 'admitted' : 'refused'} by kube-usher${record.dryRun ? ', as a dry run' : ''}`;
  return `${shortTime(time)} ${record.operation.toLowerCase()} ${objectText(record)} by ${record.user.username}: ${result}`;
}

export function webhookText({ name, phase, reinvoked, changed, failedOpen, changes }: WebhookCall): string {
  const who = `${name}${reinvoked ? ', called again,' : ''}${phase === 'validate' ? ', a validating webhook,' : ''}`;
  if (failedOpen) return `${who} failed, and was passed over`;
  if (!changed) return `${who} changed nothing`;
  return `${who} changed it${changes ? '' : ' (paths not logged)'}`;
}

export function patchStepText({ op, path, from }: PatchStep): string {
  return `${op} ${from ? `${from} to ` : ''}${path || '(the whole object)'}`;
}
