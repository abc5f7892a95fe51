import type * as z from 'zod';
import type { Decision } from '../admission/decision.ts';
import { type Json, textAt } from '../kube/json.ts';
import { controllerOf, nameOf, uidOf } from '../kube/metadata.ts';
import type { AdmissionRequest } from '../kube/review.ts';
import type { Phase } from '../policy/rule.ts';
import type { callSchema, eventSchema, headerSchema, sealSchema } from './record-schema.ts';

export const RECORD_VERSION = 1;

export type RecordHeader = z.infer<typeof headerSchema>;
/** One call from the API server. It says what we answered, not that the object was stored. */
export type AdmissionRecord = z.infer<typeof callSchema>;
export type EventRecord = z.infer<typeof eventSchema>;
export type SealRecord = z.infer<typeof sealSchema>;
export type AuditRecord = AdmissionRecord | EventRecord | SealRecord;

export function isSeal(record: AuditRecord): record is SealRecord {
  return 'event' in record && record.event === 'seal';
}

export function isEvent(record: AuditRecord): record is EventRecord {
  return 'event' in record && record.event !== 'seal';
}

/** An instance is a host's name, a slash and a random suffix. */
export function hostOfInstance(instance: string): string {
  return instance.replace(/\/[^/]*$/, '');
}

export interface Call {
  phase: Phase;
  request: AdmissionRequest;
  decision: Decision;
  clusterVersion: string;
}

/** No valid name is longer. Mutating webhooks are called before the API server checks that. */
const MAX_NAME_LENGTH = 253;

function bounded(name: string | undefined): string | undefined {
  return name?.slice(0, MAX_NAME_LENGTH) || undefined;
}

function ownerOf(reference: Json | undefined): AdmissionRecord['owner'] {
  if (!reference) return undefined;
  const field = (key: string): string | undefined => bounded(textAt(reference, [key]));
  return { kind: field('kind') ?? '', name: field('name') ?? '', uid: field('uid') };
}

/** Keeps only the object's identity and the fields that rules changed or checked, never the whole object. */
export function admissionRecord(
  header: RecordHeader,
  { phase, request, decision, clusterVersion }: Call,
): AdmissionRecord {
  const { object, userInfo } = request;
  return {
    // On Node 20, a spread that more fields follow costs as much as the rest of a request.
    v: header.v,
    id: header.id,
    time: header.time,
    instance: header.instance,
    seq: header.seq,
    settings: header.settings,
    cluster: header.cluster,
    phase,
    requestUid: request.uid,
    user: { username: userInfo.username ?? '', groups: userInfo.groups ?? [] },
    operation: request.operation,
    dryRun: request.dryRun === true,
    group: request.kind.group,
    kind: request.kind.kind,
    subresource: request.subResource || undefined,
    namespace: bounded(request.namespace),
    name: bounded(request.name || nameOf(object)),
    generateName: bounded(textAt(object, ['metadata', 'generateName'])),
    uid: bounded(uidOf(object)),
    owner: ownerOf(controllerOf(object)),
    clusterVersion,
    outcome: decision.outcome ?? 'skipped',
    allowed: !decision.refusal,
    findings: decision.findings,
    changes: [...decision.changes],
  };
}
