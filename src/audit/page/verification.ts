// The answer of `usher audit verify`. It reads the whole trail, so the rest of the view does not wait for it.

import { counted, numeral } from '../query/format.ts';
import type { TrailFinding, TrailFindingState, Verification } from '../seal/verification.ts';
import { type Child, fill, h, withReadableTimes } from './dom.ts';
import { periodLink, recordLink } from './links.ts';
import { ask } from './server.ts';

const MAX_SHOWN = 100;
const STATES: Record<TrailFindingState, string> = {
  altered: 'altered',
  missing: 'missing',
  'not-sealed': 'not sealed',
  note: 'note',
};

function findingLine({ state, message, recordId, from, to }: TrailFinding): HTMLElement {
  const links = [
    recordId && recordLink(recordId, 'Open the record'),
    (from || to) && periodLink(from, to, 'See the period'),
  ];
  const badge = h('span', { class: `badge ${state}` }, STATES[state]);
  return h('li', {}, badge, ' ', ...withReadableTimes(message), ...links.flatMap((link) => (link ? [' ', link] : [])));
}

function answerOf({ sentence, records, runs, findings }: Verification): Child[] {
  const counts = `${numeral(records.verified)} verified, ${numeral(records.unverified)} not verified, ${numeral(records.missing)} missing`;
  const hidden = findings.length - MAX_SHOWN;
  return [
    h('p', { class: 'answer' }, ...withReadableTimes(sentence)),
    h('p', { class: 'none' }, `Records, dry runs included: ${counts}. Checked ${counted(runs, 'run')} of the webhook.`),
    findings.length > 0 && h('ul', { class: 'lines' }, ...findings.slice(0, MAX_SHOWN).map(findingLine)),
    hidden > 0 && h('p', { class: 'none' }, `And ${numeral(hidden)} more. Narrow the period to see them.`),
  ];
}

export function verificationCard(query: URLSearchParams, signal: AbortSignal): HTMLElement {
  const body = h('div', { 'aria-live': 'polite' }, h('p', { class: 'answer' }, 'Checking every record…'));
  const title = h('h2', {}, 'Is this everything, as it was written?');
  const section = h('section', { class: 'card', id: 'verification' }, title, body);
  const show = (answer: Verification['answer'], ...children: Child[]): void => {
    section.dataset.answer = answer;
    fill(body, ...children);
  };
  ask<Verification>(`verification?${query}`, { signal, patient: true }).then(
    (verification) => show(verification.answer, ...answerOf(verification)),
    (error: Error) => show('unproven', h('p', { class: 'answer' }, 'Not proven: the check failed.'), error.message),
  );
  return section;
}
