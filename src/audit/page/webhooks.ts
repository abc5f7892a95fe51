// What the API server's audit log says of every webhook's changes. It gives paths; values are never kept.

import { webhookText, writeText } from '../explain/format.ts';
import type { ApiRequest } from '../read/api-event.ts';
import type { PatchStep, WebhookCall } from '../read/webhook-calls.ts';
import type { WritePage } from '../ui/record-page.ts';
import { linkTo, urlTime } from './address.ts';
import { type Child, card, h, readablePath, withReadableTimes } from './dom.ts';
import { recordLink } from './links.ts';

const UNSEEN = 'A MutatingAdmissionPolicy or a built-in admission plugin leaves no trace in that log.';

function step({ op, path, from }: PatchStep): HTMLElement {
  const source = from === undefined ? [] : [h('code', {}, readablePath(from)), ' to '];
  return h('li', {}, `${op} `, ...source, h('code', {}, readablePath(path)));
}

function callList(calls: readonly WebhookCall[]): HTMLElement {
  const item = (call: WebhookCall): HTMLElement =>
    h(
      'li',
      { class: !call.changed && !call.failedOpen && 'none' },
      webhookText(call),
      call.changes && h('ul', { class: 'changes' }, ...call.changes.map(step)),
    );
  return h('ol', { class: 'calls' }, ...calls.map(item));
}

/** For an open record. */
export function webhookSection(request: ApiRequest | undefined): HTMLElement {
  const calls = request?.webhooks;
  const note = (text: string): HTMLElement => h('p', {}, h('small', {}, text));
  const body: Child[] = calls
    ? [
        calls.length ? callList(calls) : h('p', {}, 'None is named.'),
        note(`From the API server's audit log. ${UNSEEN}`),
      ]
    : [note("Not known. Import the API server's audit log of this write to see what other webhooks changed.")];
  return h('section', { class: 'finding' }, h('h3', {}, 'Mutating webhooks, in the order called'), ...body);
}

/** For a filter by webhook. It lists writes of which kube-usher has no record too, such as those of Secrets. */
export function writesCard({ writes, more }: WritePage): HTMLElement {
  const item = (request: ApiRequest): HTMLElement => {
    const {
      time,
      recordIds: [id],
      webhooks = [],
    } = request;
    const title = h(
      'p',
      {},
      ...withReadableTimes(`${writeText({ time, request, records: [] })} `),
      id && recordLink(id, 'Open its record'),
    );
    return h('li', {}, title, callList(webhooks.filter(({ changed, failedOpen }) => changed || failedOpen)));
  };
  const oldest = writes.at(-1);
  // `until` is exclusive, and other writes may share the oldest one's millisecond.
  const earlier = more && oldest && linkTo({ until: urlTime(Date.parse(oldest.time) + 1) });
  return card(
    'Writes that this webhook changed',
    earlier && h('a', { class: 'button', href: earlier }, 'Earlier writes'),
    h(
      'p',
      { class: 'none' },
      "From the API server's audit log, newest first, with or without a record of kube-usher's.",
    ),
    h('ul', { class: 'lines' }, ...writes.map(item)),
  );
}
