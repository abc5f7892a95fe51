import type { Finding } from '../../admission/decision.ts';
import { isCall } from '../query/entry.ts';
import { outcomesUnder } from '../query/facet.ts';
import type { Filter } from '../query/filter.ts';
import { actingRules, counted, shownName } from '../query/format.ts';
import type { AdmissionRecord } from '../record.ts';
import type { Cursor } from '../store/select.ts';
import type { OverviewAnswer } from '../ui/overview.ts';
import type { RecordPage, ShownEntry } from '../ui/record-page.ts';
import { NO_NAME, NONE } from '../ui/shown-values.ts';
import { filterInForce, linkTo } from './address.ts';
import { badge, button, card, h, readableTime, userName } from './dom.ts';

const COLUMNS = ['Time (UTC)', 'Outcome', 'Object', 'Namespace', 'User', 'Why'];

/** The finding by which the filter found the record. Another rule's may be graver, but was not asked about. */
function leadingFinding(record: AdmissionRecord, filter: Filter): Finding | undefined {
  const [outcome] = outcomesUnder(filter, record);
  return record.findings.find((each) => each.outcome === outcome && (filter.rule?.includes(each.rule) ?? true));
}

function row({ record, request }: ShownEntry, filter: Filter): HTMLElement | undefined {
  if (!isCall(record)) return undefined;
  const { rule = '', outcome = record.outcome, reason } = leadingFinding(record, filter) ?? {};
  const others = actingRules(record).filter((each) => each !== rule);
  const note = record.dryRun ? 'dry run' : record.allowed && request?.stored === false && 'not stored';
  const attributes = { href: linkTo({ record: record.id }), id: `row-${record.id}` };
  const link = h('a', attributes, shownName(record, request) || NO_NAME);
  return h(
    'tr',
    {},
    h('td', { class: 'time' }, readableTime(record.time)),
    h('td', {}, badge(outcome), note && h('small', {}, ` ${note}`)),
    h('td', { class: 'object' }, h('small', {}, `${record.kind} `), link),
    h('td', {}, record.namespace ?? h('small', {}, NONE)),
    h('td', { class: 'user' }, userName(record.user.username)),
    h(
      'td',
      { class: 'why' },
      h('p', {}, h('b', {}, `${rule} `), reason),
      others.length > 0 && h('small', {}, `and ${counted(others.length, 'other rule')}`),
    ),
  );
}

function pager({ newer, older }: RecordPage, place: 'above' | 'below'): HTMLElement {
  const link = (name: string, text: string, cursor: Cursor | undefined): HTMLElement => {
    const href = cursor && linkTo({ [name]: cursor.join() });
    const attributes = {
      class: 'button',
      id: `${name}-${place}`,
      href,
      role: 'link',
      'aria-disabled': !cursor && 'true',
    };
    return h('a', { ...attributes, 'data-to-records': place === 'below' && '' }, text);
  };
  const links = [link('newer', '← Newer', newer), link('older', 'Older →', older)];
  return h('nav', { class: 'actions', 'aria-label': `Pages, ${place} the table` }, ...links);
}

/** Repeats the filter, since the form is out of sight when the table is in view. */
function caption(total: number): HTMLElement {
  const filter = filterInForce();
  const terms = [...new Set(filter.keys())].map((name) =>
    name === 'dry-runs' ? 'with dry runs' : `${name} ${filter.getAll(name).join(' or ')}`,
  );
  return h('p', { class: 'none caption' }, [`${counted(total, 'record')}, newest first`, ...terms].join(' · '));
}

export function recordTable(page: RecordPage, { filter, counts }: OverviewAnswer, onExport: () => void): HTMLElement {
  const head = h('thead', {}, h('tr', {}, ...COLUMNS.map((name) => h('th', { scope: 'col' }, name))));
  const body = h('tbody', {}, ...page.entries.map((entry) => row(entry, filter)));
  body.addEventListener('click', ({ target }) => {
    if (!(target instanceof HTMLAnchorElement) && !getSelection()?.toString()) {
      (target as Element).closest('tr')?.querySelector('a')?.click();
    }
  });
  const exporting = [
    h('span', { id: 'export-status', role: 'status' }),
    button({ id: 'export' }, 'Export CSV', onExport),
  ];
  const section = card(
    'Records',
    h('div', { class: 'actions' }, ...exporting, pager(page, 'above')),
    caption(counts.total),
    h('table', { 'aria-label': 'Records, newest first' }, head, body),
    !page.entries.length && h('p', {}, 'No records lie this way. ', h('a', { href: linkTo({}) }, 'Go to the newest')),
    (page.newer || page.older) && pager(page, 'below'),
  );
  Object.assign(section, { id: 'records', tabIndex: -1 });
  return section;
}
