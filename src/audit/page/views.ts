import { missingIn } from '../query/continuity.ts';
import { counted } from '../query/format.ts';
import type { Reconciliation } from '../query/source.ts';
import type { OverviewAnswer, RecordPage } from '../ui/answers.ts';
import { current, FILTER_FIELDS, filterQuery, linkTo, unfiltered } from './address.ts';
import { chart } from './chart.ts';
import { completeness } from './completeness.ts';
import { type Child, h, state } from './dom.ts';
import { suggest } from './filters.ts';
import { rankings, trials } from './rankings.ts';
import { recordTable } from './records.ts';
import { ask, RequestFailure } from './server.ts';

const VIEWS = [
  [undefined, 'Activity'],
  ['trials', 'If enforced'],
  ['completeness', 'Completeness'],
] as const;

const FAILURES: Readonly<Record<number, readonly [string, string?]>> = {
  0: ['No answer', 'Start usher audit ui again, and open the link that it prints.'],
  400: ['That filter cannot be used'],
  401: ['This page is private', 'Open the latest link that usher audit ui printed in your terminal.'],
};

function currentView(): string | undefined {
  return VIEWS.find(([view]) => view === current().get('view'))?.[0];
}

export function viewLinks(): HTMLElement[] {
  return VIEWS.map(([view, title]) =>
    h(
      'a',
      { href: linkTo({ view }), id: `view-${view ?? 'activity'}`, 'aria-current': view === currentView() && 'page' },
      title,
    ),
  );
}

export function failureView(error: unknown): HTMLElement {
  const status = error instanceof RequestFailure ? error.status : 500;
  const [title, advice] = FAILURES[status] ?? ['The records could not be read'];
  const retry = status !== 400 && status !== 401 && h('a', { class: 'button', href: location.href }, 'Try again');
  const clear = status === 400 && h('a', { class: 'button', href: unfiltered() }, 'Clear the filters');
  return h(
    'div',
    { role: 'alert', class: 'card failure' },
    state(title, (error as Error).message, advice, retry || clear),
  );
}

function emptyView({ covers }: OverviewAnswer): HTMLElement {
  const filtered = FILTER_FIELDS.some((name) => current().has(name));
  const clear = filtered && h('a', { class: 'button', href: unfiltered() }, 'Clear the filters');
  if (covers && currentView() === 'trials') {
    const how = 'Set a rule to audit or warn in the settings. What it would have changed or refused then shows here.';
    return state('No rule would have acted', how, clear);
  }
  if (covers && filtered)
    return state('No records match', 'Names must match in full, and dry runs are left out unless ticked.', clear);
  return state('No records yet', 'The webhook writes one when it changes, refuses, warns about or skips a write.');
}

function notices({ remarks, gaps, covers }: OverviewAnswer): Child {
  const items = (covers ? remarks : remarks.slice(0, -1)).map((text) =>
    h('li', {}, text.replace(/^the source/, 'The source')),
  );
  if (gaps.length && currentView() !== 'completeness') {
    const link = h('a', { href: linkTo({ view: 'completeness' }) }, 'See the gaps');
    items.push(h('li', {}, `The source lacks ${counted(missingIn(gaps), 'record')}. `, link));
  }
  return items.length > 0 && h('ul', { class: 'notices' }, ...items);
}

async function bodyOf(overview: OverviewAnswer): Promise<Child[]> {
  const query = filterQuery();
  if (currentView() === 'completeness') {
    return completeness(overview, await ask<Reconciliation | null>(`reconciliation?${query}`));
  }
  const { timeline, counts } = overview;
  if (!counts.total) return [h('div', { class: 'card' }, emptyView(overview))];
  for (const [name, value] of current()) if (name === 'older' || name === 'newer') query.set(name, value);
  const page = await ask<RecordPage>(`records?${query}`);
  suggest(
    'kind',
    page.entries.flatMap(({ record }) => ('kind' in record ? record.kind : [])),
  );
  const table = recordTable(page);
  if (currentView() === 'trials') return [trials(counts), chart(timeline, counts), table];
  return [chart(timeline, counts), rankings(counts), table];
}

export async function contentOf(overview: OverviewAnswer): Promise<Child[]> {
  return [notices(overview), ...(await bodyOf(overview))];
}
