// Phrases that the terminal and the page share.

import type { ApiRequest } from '../read/api-event.ts';
import type { AdmissionRecord } from '../record.ts';
import { type Continuity, type Gap, missingIn, type Unstopped } from './continuity.ts';
import type { Filter } from './filter.ts';
import type { SettingsChange } from './settings-history.ts';
import { periodText, shortTime } from './time.ts';

/** A trail that is still being written is quiet at times: for some minutes, or for a hundredth of a long period. */
const QUIET_MS = 300_000;
const QUIET_SHARE = 0.01;

export function numeral(count: number): string {
  return count.toLocaleString('en-US');
}

export function counted(count: number, noun: string): string {
  return `${numeral(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** A `generateName` is shown with `*` after it, unless the API server's log has the final name. */
export function shownName({ name, generateName }: AdmissionRecord, request?: ApiRequest): string {
  return name ?? request?.name ?? (generateName ? `${generateName}*` : '');
}

/** The rules that acted, or else those that skipped. */
export function actingRules({ findings, outcome }: AdmissionRecord): string[] {
  const acting = findings.filter((finding) => outcome === 'skipped' || finding.outcome !== 'skipped');
  return [...new Set(acting.map(({ rule }) => rule))];
}

function findingFacts({
  rule,
  evidence,
  images,
  override,
}: AdmissionRecord['findings'][number]): [string, string | undefined][] {
  const terms = override && [
    `overrides[${override.index}]`,
    override.reason,
    override.until && `until ${override.until}`,
  ];
  return [
    ['Evidence', evidence && `${rule}: ${evidence}${images?.length ? ` (${images.join(', ')})` : ''}`],
    ['Override', terms && `${rule}: ${terms.filter(Boolean).join(', ')}`],
  ];
}

/** What is known of a call, as names and values. */
export function callFacts(record: AdmissionRecord, request?: ApiRequest): [string, string][] {
  const { user, owner, operation, subresource, dryRun, phase, instance, seq } = record;
  const facts: [string, string | undefined][] = [
    ['Time', record.time],
    ['Request', `${operation}${subresource ? ` of ${subresource}` : ''}${dryRun ? ', as a dry run' : ''}`],
    ['User', user.username],
    ['Groups', user.groups.join(', ')],
    ['Owner', owner && `${owner.kind} ${owner.name}`],
    ['Object uid', record.uid],
    ['Answer', `${record.allowed ? 'admitted' : 'refused'} by the ${phase} hook`],
    ['API server', request && `${request.stored ? 'stored' : 'not stored'} (HTTP ${request.code})`],
    ['Audit event', request?.auditId],
    ['Cluster', [record.cluster, record.clusterVersion].filter(Boolean).join(', ')],
    ...record.findings.flatMap(findingFacts),
    ['Changed by', request?.webhooks?.flatMap(({ name, changed }) => (changed ? name : [])).join(', ')],
    ['Settings', record.settings],
    ['Replica', `${instance}, seq ${seq}`],
    ['Record', record.id],
  ];
  return facts.filter((fact): fact is [string, string] => Boolean(fact[1]));
}

export function objectText(record: AdmissionRecord, request?: ApiRequest): string {
  return `${record.kind} ${record.namespace ? `${record.namespace}/` : ''}${shownName(record, request)}`;
}

export function requestText({ time, verb, resource, namespace, name, user, auditId }: ApiRequest): string {
  const target = `${namespace ? `${namespace}/` : ''}${name ?? '(name not logged)'}`;
  return `${shortTime(time)} ${verb} ${resource} ${target} by ${user}, audit event ${auditId}`;
}

export function unaccountedText(record: AdmissionRecord): string {
  return `${shortTime(record.time)} ${objectText(record)} by ${record.user.username}, record ${record.id}`;
}

export function gapText(gap: Gap): string {
  const { instance, firstSeq, lastSeq, after, before } = gap;
  const seqs = firstSeq === lastSeq ? firstSeq : `${firstSeq} to ${lastSeq}`;
  const when = after ? `between ${shortTime(after)} and ${shortTime(before)}` : `before ${shortTime(before)}`;
  return `${instance}: ${counted(missingIn([gap]), 'record')} missing (seq ${seqs}) ${when}`;
}

const FATES: Record<Unstopped['state'], string> = {
  ended: 'its container has ended',
  replaced: 'its host has started another since',
  unknown: 'it was killed, or it is still running',
};

export function unstoppedText({ instance, lastSeq, lastTime, state }: Unstopped): string {
  return `${instance}: last heard at ${shortTime(lastTime)} (seq ${lastSeq}); ${FATES[state]}`;
}

export function settingsText({ time, instance, event, settings, differences }: SettingsChange): string {
  const what = differences?.map(
    ({ setting, before = null, after = null }) =>
      `${setting} from ${JSON.stringify(before)} to ${JSON.stringify(after)}`,
  );
  const verb = event === 'start' ? 'started with' : 'changed to';
  return `${shortTime(time)} ${instance} ${verb} settings ${settings}${what ? `: ${what.join('; ')}` : ''}`;
}

/** How the source falls short of the period asked for. A `live` source reaches to the present, however old its last record. */
export function shortfalls({ covers }: Continuity, { since, until }: Filter, live: boolean): string[] {
  if (!covers) return ['the source holds no audit records'];
  const asked = since !== undefined || until !== undefined;
  const beginsLate = Date.parse(covers.first) > (since ?? until ?? Number.POSITIVE_INFINITY);
  const now = Date.now();
  const end = Math.min(
    until ?? Number.POSITIVE_INFINITY,
    now - Math.max(QUIET_MS, (now - (since ?? now)) * QUIET_SHARE),
  );
  const endsEarly = asked && !live && Date.parse(covers.last) < end;
  if (!beginsLate && !endsEarly) return [];
  return [`the source covers only ${periodText(covers)}, less than the period asked for`];
}
