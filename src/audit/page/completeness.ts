import { gapText, numeral, requestText, settingsText, unaccountedText, unstoppedText } from '../query/format.ts';
import type { Excerpt, Reconciliation, Stats } from '../query/source.ts';
import { card, h, readableTime } from './dom.ts';

const MAX_SHOWN = 100;

function latest<T>(all: readonly T[]): Excerpt<T> {
  return { total: all.length, latest: all.slice(-MAX_SHOWN).reverse() };
}

function listing<T>(title: string, none: string, found: Excerpt<T>, text: (item: T) => string): HTMLElement {
  const hidden = found.total - found.latest.length;
  return card(
    title,
    h('p', {}, numeral(found.total)),
    found.total
      ? h('ul', { class: 'lines' }, ...found.latest.map((item) => h('li', {}, text(item))))
      : h('p', { class: 'none' }, none),
    hidden > 0 && h('p', { class: 'none' }, `And ${numeral(hidden)} earlier. Narrow the period to see them.`),
  );
}

function apiServerCards(found: Reconciliation | null): HTMLElement[] {
  if (!found) {
    const how = ['Give it to ', h('code', {}, 'usher audit import'), ' or as a ', h('code', {}, '--file')];
    const why = ' to see which writes were stored, and which bypassed the webhook.';
    return [card("The API server's audit log", undefined, h('p', { class: 'none' }, 'Not read yet. ', ...how, why))];
  }
  const period = `from ${readableTime(found.covers.first)} to ${readableTime(found.covers.last)}`;
  const none = `None in the API server's log, which runs ${period}.`;
  return [
    listing('Writes that bypassed the webhook', none, found.bypassed, requestText),
    listing('Requests whose record is missing', none, found.unrecorded, requestText),
    listing('Records that no request accounts for', none, found.unaccounted, unaccountedText),
  ];
}

/** Whether anything is missing from the trail, and what settings were in force. */
export function completeness({ gaps, unstopped, settings }: Stats, apiServer: Reconciliation | null): HTMLElement[] {
  return [
    h('p', { class: 'none' }, 'Of the filters, only the period applies here.'),
    listing('Gaps', "Every replica's records are numbered without a break.", latest(gaps), gapText),
    listing(
      'Replicas without a stop',
      'No replica is known to have ended without one.',
      latest(unstopped),
      unstoppedText,
    ),
    listing('Changes of settings', 'None in this period.', latest(settings), settingsText),
    ...apiServerCards(apiServer),
  ];
}
