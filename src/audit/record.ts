import type { Change, Decision, Finding, Outcome } from '../admission/decision.ts';
import type { AdmissionRequest } from '../admission/review.ts';
import { type Json, textAt } from '../kube/json.ts';
import { controllerOf, nameOf, uidOf } from '../kube/metadata.ts';
import type { Phase } from '../policy/rule.ts';
import type { SettingValues } from '../policy/settings.ts';

export const RECORD_VERSION = 1;

/** What every record starts with. */
export interface RecordHeader {
  v: typeof RECORD_VERSION;
  id: string;
  time: string;
  /** The host's name and a random suffix for this run. `seq` counts from 1 within it. */
  instance: string;
  seq: number;
  /** The hash of the settings in force. */
  settings: string;
}

/** One call from the API server. It says what we answered, not that the object was stored. */
export interface AdmissionRecord extends RecordHeader {
  phase: Phase;
  requestUid: string;
  user: { username: string; groups: string[] };
  operation: string;
  dryRun: boolean;
  kind: string;
  subresource?: string;
  namespace?: string;
  name?: string;
  generateName?: string;
  uid?: string;
  /** The object's controller, such as a CronJob. */
  owner?: { kind: string; name: string; uid?: string };
  clusterVersion: string;
  outcome: Outcome;
  /** An `error` may have been admitted or refused. */
  allowed: boolean;
  findings: Finding[];
  changes: readonly Change[];
}

export interface EventRecord extends RecordHeader {
  event: 'start' | 'settings' | 'stop';
  /** The product's version. */
  version: string;
  failClosed: boolean;
  config: SettingValues;
}

export type AuditRecord = AdmissionRecord | EventRecord;

export interface Call {
  phase: Phase;
  request: AdmissionRequest;
  decision: Decision;
  clusterVersion: string;
}

/** No valid name is longer. Mutating hooks are called before the API server checks that. */
const MAX_NAME_LENGTH = 253;

function bounded(name: string | undefined): string | undefined {
  return name?.slice(0, MAX_NAME_LENGTH) || undefined;
}

function ownerOf(reference: Json | undefined): AdmissionRecord['owner'] {
  if (!reference) return undefined;
  const field = (key: string): string | undefined => bounded(textAt(reference, [key]));
  return { kind: field('kind') ?? '', name: field('name') ?? '', uid: field('uid') };
}

/** Holds only what identifies the object and what a rule touched or judged. A call with nothing to say is `skipped`. */
export function admissionRecord(
  stamp: RecordHeader,
  { phase, request, decision, clusterVersion }: Call,
): AdmissionRecord {
  const { object, userInfo } = request;
  return {
    v: stamp.v,
    id: stamp.id,
    time: stamp.time,
    instance: stamp.instance,
    seq: stamp.seq,
    settings: stamp.settings,
    phase,
    requestUid: request.uid,
    user: { username: userInfo.username ?? '', groups: userInfo.groups ?? [] },
    operation: request.operation,
    dryRun: request.dryRun === true,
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
    changes: decision.changes,
  };
}
