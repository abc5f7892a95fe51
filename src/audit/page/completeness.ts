// Whether anything is missing from the trail, and which settings were in force.

import { type Gap, missingIn, type Unstopped } from '../query/continuity.ts';
import { overlaps } from '../query/filter.ts';
import { counted, numeral, objectText } from '../query/format.ts';
import type { SettingsChange } from '../query/settings-history.ts';
import type { Excerpt, Reconciliation } from '../query/source.ts';
import type { ApiRequest } from '../read/api-event.ts';
import type { AdmissionRecord } from '../record.ts';
import type { OverviewAnswer } from '../ui/overview.ts';
import { type Child, card, h, readablePeriod, readableTime, userName } from './dom.ts';
import { periodLink, recordLink, replica } from './links.ts';

const MAX_SHOWN = 100;

const FATES: Record<Unstopped['state'], string> = {
  ended: 'Its container has ended, so its last records may be lost.',
  replaced: 'It has been restarted since, so its last records may be lost.',
  unknown: 'It is still running, or it was killed.',
};

function latest<T>(all: readonly T[]): Excerpt<T> {
  return { total: all.length, latest: all.slice(-MAX_SHOWN).reverse() };
}

function listing<T>(title: string, none: string, found: Excerpt<T>, line: (item: T) => Child[]): HTMLElement {
  const hidden = found.total - found.latest.length;
  return card(
    title,
    h('p', {}, numeral(found.total)),
    found.total
      ? h('ul', { class: 'lines' }, ...found.latest.map((item) => h('li', {}, ...line(item))))
      : h('p', { class: 'none' }, none),
    hidden > 0 && h('p', { class: 'none' }, `And ${numeral(hidden)} earlier. Narrow the period to see them.`),
  );
}

function gapLine(gap: Gap): Child[] {
  const { instance, firstSeq, lastSeq, after, before } = gap;
  const one = firstSeq === lastSeq;
  const numbers = one ? `number ${firstSeq}` : `numbers ${firstSeq} to ${lastSeq}`;
  const missing = h('b', {}, `${counted(missingIn([gap]), 'record')} ${one ? 'is' : 'are'} missing`);
  return [missing, ` (${numbers} of `, replica(instance), '), written ', periodLink(after, before), '.'];
}

function unstoppedLine({ instance, lastTime, state }: Unstopped): Child[] {
  return [
    'The last record of ',
    replica(instance),
    ' was written ',
    periodLink(lastTime, lastTime),
    `. ${FATES[state]}`,
  ];
}

function settingsLine({ id, time, instance, event, differences }: SettingsChange): Child[] {
  const value = (each: unknown): HTMLElement => h('code', {}, each === undefined ? 'unset' : JSON.stringify(each));
  const changes = differences?.map(({ setting, before, after }) =>
    h('li', {}, h('code', {}, setting), ' went from ', value(before), ' to ', value(after)),
  );
  const what = event === 'start' ? ' started' : ' took up new settings';
  return [
    recordLink(id, readableTime(time)),
    ': ',
    replica(instance),
    changes ? `${what}:` : `${what}. The source does not hold the settings before that.`,
    changes && h('ul', { class: 'changes' }, ...changes),
  ];
}

function requestLine({ time, endTime, verb, resource, namespace, name, user, auditId }: ApiRequest): Child[] {
  const target = `${namespace ? `${namespace}/` : ''}${name ?? '(name not logged)'}`;
  const event = h('small', {}, ` API server audit event ${auditId}`);
  return [
    userName(user),
    ` asked to ${verb} ${resource} `,
    h('b', {}, target),
    ' ',
    periodLink(time, endTime),
    '.',
    event,
  ];
}

function unaccountedLine(record: AdmissionRecord): Child[] {
  const when = ` at ${readableTime(record.time)} UTC.`;
  return [recordLink(record.id, objectText(record)), ', written by ', userName(record.user.username), when];
}

function apiServerCards(found: Reconciliation | null, { filter }: OverviewAnswer): HTMLElement[] {
  const unchecked = (...why: Child[]): HTMLElement[] => [
    card("The API server's audit log", h('p', {}, 'not checked'), h('p', { class: 'none' }, ...why)),
  ];
  if (!found) {
    const how = ['Give it to ', h('code', {}, 'usher audit import'), ' or as a ', h('code', {}, '--file')];
    return unchecked('Not read yet. ', ...how, ' to see which writes were stored, and which bypassed the webhook.');
  }
  const period = readablePeriod(found.covers);
  if (!overlaps(filter, found.covers.first, found.covers.last)) {
    return unchecked(`What has been read of it runs from ${period}, outside this period.`);
  }
  const none = `None in the API server's log, which runs from ${period}.`;
  return [
    listing(
      'Writes that bypassed the webhook',
      `${none} Kubernetes 1.21 does not log them.`,
      found.bypassed,
      requestLine,
    ),
    listing('Requests whose record is missing', none, found.unrecorded, requestLine),
    listing('Records that no request accounts for', none, found.unaccounted, unaccountedLine),
  ];
}

export function completeness(overview: OverviewAnswer, apiServer: Reconciliation | null): HTMLElement[] {
  const { gaps, unstopped, settings } = overview;
  return [
    listing('Gaps', "Within this period, each replica's records are numbered without a break.", latest(gaps), gapLine),
    listing('Replicas that have not recorded a stop', 'None in this period.', latest(unstopped), unstoppedLine),
    listing('Changes of settings', 'None is on record for this period.', latest(settings), settingsLine),
    ...apiServerCards(apiServer, overview),
  ];
}
