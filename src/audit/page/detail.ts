import type { Change, Finding } from '../../admission/decision.ts';
import { isCall } from '../query/entry.ts';
import { callFacts, objectText } from '../query/format.ts';
import type { ShownEntry } from '../ui/answers.ts';
import { badge, type Child, h } from './dom.ts';

function lines(value: unknown, prefix = ''): HTMLElement[] {
  return JSON.stringify(value, null, 2)
    .split('\n')
    .map((line) => h('span', {}, prefix + line));
}

function diff({ path, before, after }: Change): HTMLElement {
  return h(
    'div',
    { class: 'diff' },
    h('code', {}, path),
    before === undefined ? h('span', { class: 'absent' }, '− (not set)') : h('del', {}, ...lines(before, '− ')),
    after === undefined ? h('span', { class: 'absent' }, '+ (removed)') : h('ins', {}, ...lines(after, '+ ')),
  );
}

function finding({ rule, mode, outcome, reason, proposed = [] }: Finding, changes: readonly Change[]): HTMLElement {
  const made = outcome === 'mutated' ? changes.filter((change) => change.rule === rule) : [];
  return h(
    'section',
    { class: 'finding' },
    h('h3', {}, `${rule} `, badge(outcome), mode !== 'enforce' && h('small', {}, ` in ${mode} mode`)),
    h('p', {}, reason),
    proposed.length > 0 && h('p', {}, h('small', {}, 'Enforced, this rule would have made this change:')),
    ...[...made, ...proposed].map(diff),
  );
}

export function dialogHeader(...title: Child[]): HTMLElement {
  const close = h('button', { type: 'button', autofocus: '' }, 'Close');
  close.addEventListener('click', () => close.closest('dialog')?.close());
  return h('header', {}, h('h2', { id: 'record-title' }, ...title), close);
}

export function detail({ record, request }: ShownEntry): HTMLElement {
  const json = h(
    'details',
    {},
    h('summary', {}, 'The record as JSON'),
    h('div', { class: 'diff' }, h('samp', {}, ...lines(record))),
  );
  if (!isCall(record)) return h('div', {}, dialogHeader(`${record.instance}: ${record.event}`), json);
  const facts = callFacts(record, request).flatMap(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]);
  return h(
    'div',
    {},
    dialogHeader(`${objectText(record, request)} `, badge(record.outcome)),
    ...record.findings.map((each) => finding(each, record.changes)),
    h('dl', {}, ...facts),
    json,
  );
}
