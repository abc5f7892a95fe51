import { isCall } from '../query/entry.ts';
import { actingRules, shownName } from '../query/format.ts';
import type { Cursor } from '../store/select.ts';
import type { RecordPage, ShownEntry } from '../ui/answers.ts';
import { filterQuery, linkTo } from './address.ts';
import { badge, card, fill, h, readableTime, userName } from './dom.ts';
import { request } from './server.ts';

const COLUMNS = ['Time (UTC)', 'Outcome', 'Object', 'Namespace', 'User', 'Why'];

function row({ record, request: seen }: ShownEntry): HTMLElement | undefined {
  if (!isCall(record)) return undefined;
  const [rule, ...others] = actingRules(record);
  const reason = record.findings.find((finding) => finding.rule === rule)?.reason ?? '';
  const note = record.dryRun ? 'dry run' : record.allowed && seen?.stored === false && 'not stored';
  const link = h(
    'a',
    { href: linkTo({ record: record.id }), id: `row-${record.id}` },
    shownName(record, seen) || '(no name)',
  );
  return h(
    'tr',
    {},
    h('td', { class: 'time' }, readableTime(record.time)),
    h('td', {}, badge(record.outcome), note && h('small', {}, ` ${note}`)),
    h('td', { class: 'object' }, h('small', {}, `${record.kind} `), link),
    h('td', {}, record.namespace),
    h('td', { class: 'user' }, userName(record.user.username)),
    h('td', { class: 'why' }, h('b', {}, `${rule ?? ''}${others.length ? ` +${others.length}` : ''} `), reason),
  );
}

function exporter(): HTMLElement {
  const button = h('button', { type: 'button', id: 'export' }, 'Export CSV');
  const progress = h('span', { role: 'status' });
  button.addEventListener('click', async () => {
    fill(progress, 'Exporting…');
    try {
      const href = URL.createObjectURL(await (await request(`records.csv?${filterQuery()}`)).blob());
      h('a', { href, download: 'usher-audit.csv' }).click();
      URL.revokeObjectURL(href);
      fill(progress);
    } catch (error) {
      fill(progress, `The export failed. ${(error as Error).message}`);
    }
  });
  return h('p', { class: 'actions' }, button, progress);
}

function pageLink(name: 'newer' | 'older', text: string, cursor: Cursor | undefined): HTMLElement {
  const href = cursor && linkTo({ [name]: cursor.join() });
  return h('a', { class: 'button', id: name, href, role: 'link', 'aria-disabled': !cursor && 'true' }, text);
}

export function recordTable({ entries, newer, older }: RecordPage): HTMLElement {
  const head = h('thead', {}, h('tr', {}, ...COLUMNS.map((name) => h('th', { scope: 'col' }, name))));
  const body = h('tbody', {}, ...entries.map(row));
  body.addEventListener('click', ({ target }) => {
    if (!(target instanceof HTMLAnchorElement) && !getSelection()?.toString()) {
      (target as Element).closest('tr')?.querySelector('a')?.click();
    }
  });
  const pager = h(
    'nav',
    { class: 'actions', 'aria-label': 'Pages' },
    pageLink('newer', '← Newer', newer),
    pageLink('older', 'Older →', older),
  );
  return card(
    'Records',
    h('div', { class: 'actions' }, exporter(), pager),
    h('table', { 'aria-label': 'Records, newest first' }, head, body),
  );
}
