import type { Change, Finding } from '../../admission/decision.ts';
import type { OverrideRef } from '../../policy/overrides.ts';
import { isCall } from '../query/entry.ts';
import { callFacts, objectText } from '../query/format.ts';
import type { ShownEntry } from '../ui/record-page.ts';
import { badge, button, type Child, h, readablePath } from './dom.ts';
import { webhookSection } from './webhooks.ts';

function lines(value: unknown, prefix = ''): HTMLElement[] {
  return JSON.stringify(value, null, 2)
    .split('\n')
    .map((line) => h('span', {}, prefix + line));
}

function diff({ path, before, after }: Change): HTMLElement {
  return h(
    'div',
    { class: 'diff' },
    h('code', {}, readablePath(path)),
    before === undefined ? h('span', { class: 'absent' }, '− (not set)') : h('del', {}, ...lines(before, '− ')),
    after === undefined ? h('span', { class: 'absent' }, '+ (removed)') : h('ins', {}, ...lines(after, '+ ')),
  );
}

function overrideText({ index, reason, until }: OverrideRef): string {
  return `The mode comes from overrides[${index}] in the settings${until ? `, until ${until}` : ''}${reason ? `: ${reason}` : '.'}`;
}

function finding(
  { rule, mode, outcome, reason, override, proposed = [] }: Finding,
  changes: readonly Change[],
): HTMLElement {
  const made = outcome === 'mutated' ? changes.filter((change) => change.rule === rule) : [];
  return h(
    'section',
    { class: 'finding' },
    h('h3', {}, `${rule} `, badge(outcome), mode !== 'enforce' && h('small', {}, ` in ${mode} mode`)),
    h('p', {}, reason),
    override && h('p', {}, h('small', {}, overrideText(override))),
    proposed.length > 0 && h('p', {}, h('small', {}, 'Enforced, this rule would have made this change:')),
    ...[...made, ...proposed].map(diff),
  );
}

function factList(facts: readonly [string, string][]): HTMLElement {
  return h('dl', {}, ...facts.flatMap(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]));
}

export function dialogHeader(...title: Child[]): HTMLElement {
  const close = button({ autofocus: '' }, 'Close', () => close.closest('dialog')?.close());
  return h('header', {}, h('h2', { id: 'record-title' }, ...title), close);
}

export function detail({ record, request }: ShownEntry): Child[] {
  const json = h(
    'details',
    {},
    h('summary', {}, 'The record as JSON'),
    h('div', { class: 'diff' }, h('samp', {}, ...lines(record))),
  );
  if (!isCall(record)) {
    const facts = factList([
      ['Time', record.time],
      ['Replica', `${record.instance}, seq ${record.seq}`],
      ['Settings', record.settings],
      ['Record', record.id],
    ]);
    json.open = true;
    return [dialogHeader(`A replica's ${record.event} record`), facts, json];
  }
  return [
    dialogHeader(`${objectText(record, request)} `, badge(record.outcome)),
    ...record.findings.map((each) => finding(each, record.changes)),
    webhookSection(request),
    factList(callFacts(record, request)),
    json,
  ];
}
