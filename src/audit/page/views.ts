import { missingIn } from '../query/continuity.ts';
import { counted } from '../query/format.ts';
import type { OverviewAnswer } from '../ui/overview.ts';
import type { RecordPage, WritePage } from '../ui/record-page.ts';
import { current, currentView, filterQuery, linkTo, linkToOnly, VIEWS } from './address.ts';
import { chart } from './chart.ts';
import { completeness } from './completeness.ts';
import { type Child, h, state, withReadableTimes } from './dom.ts';
import { emptyView, noDataView, unknownValue } from './empty.ts';
import { rankings, trials } from './rankings.ts';
import { recordTable } from './records.ts';
import { ask, statusOf } from './server.ts';
import { verificationCard } from './verification.ts';
import { writesCard } from './webhooks.ts';

export interface ViewContext {
  /** Aborted when the user moves on to another view. */
  signal: AbortSignal;
  onExport(): void;
}

export function viewLinks(): HTMLElement[] {
  return Object.entries(VIEWS).map(([view, title]) => {
    const href = linkTo({ view: view === 'activity' ? undefined : view });
    return h('a', { href, id: `view-${view}`, 'aria-current': view === currentView() && 'page' }, title);
  });
}

export function failureView(error: unknown): HTMLElement {
  const { message } = error as Error;
  const status = statusOf(error);
  const retry = h('a', { class: 'button', href: location.href }, 'Try again');
  const view =
    status === 400
      ? state(
          'That filter cannot be used',
          message,
          h('a', { class: 'button', href: linkToOnly() }, 'Clear the filters'),
        )
      : status === 0
        ? state('No answer', message, 'Start usher audit ui again, and open the link that it prints.', retry)
        : state('The records could not be read', message, retry);
  return h('div', { role: 'alert', class: 'failure' }, view);
}

/** The filter in force, pinned to the overview's moment. */
export function pinnedQuery({ moment }: OverviewAnswer): URLSearchParams {
  const query = filterQuery();
  query.set('at', `${moment.time},${moment.position}`);
  return query;
}

function notices(overview: OverviewAnswer): Child {
  const { remarks, gaps, unknown, counts } = overview;
  const items = remarks.map((text) => h('li', {}, ...withReadableTimes(text.replace(/^the (.*)/, 'The $1.'))));
  if (counts.total) items.push(...unknown.map((each) => h('li', {}, unknownValue(each, overview))));
  if (gaps.length && currentView() !== 'completeness') {
    const link = h('a', { href: linkTo({ view: 'completeness' }) }, 'See the gaps');
    items.push(h('li', {}, `The source lacks ${counted(missingIn(gaps), 'record')}. `, link));
  }
  return items.length > 0 && h('ul', { class: 'notices' }, ...items);
}

async function completenessView(overview: OverviewAnswer, { signal }: ViewContext): Promise<Child[]> {
  const query = pinnedQuery(overview);
  const noData = noDataView(overview);
  // Records that were all deleted leave no data either, and only the check can tell.
  if (noData) return [verificationCard(query, signal), noData];
  const cards = completeness(overview, await ask(`reconciliation?${query}`, { signal }));
  return [verificationCard(query, signal), ...cards];
}

async function recordsView(overview: OverviewAnswer, { signal, onExport }: ViewContext): Promise<Child[]> {
  const { timeline, counts, filter } = overview;
  const query = pinnedQuery(overview);
  // The API server's log knows nothing of our rules and outcomes.
  const listsWrites = filter.webhook && !filter.rule && !filter.outcome;
  const written = listsWrites ? await ask<WritePage>(`writes?${query}`, { signal }) : undefined;
  const writes = written?.writes[0] && writesCard(written);
  if (!counts.total) return [writes ?? emptyView(overview)];
  for (const [name, value] of current()) if (name === 'older' || name === 'newer') query.set(name, value);
  const table = recordTable(await ask<RecordPage>(`records?${query}`, { signal }), overview, onExport);
  if (currentView() === 'trials') return [trials(counts), chart(timeline, counts), table];
  return [chart(timeline, counts), rankings(counts), writes, table];
}

export async function contentOf(overview: OverviewAnswer, context: ViewContext): Promise<Child[]> {
  if (currentView() !== 'completeness') return [notices(overview), ...(await recordsView(overview, context))];
  const [answer, ...details] = await completenessView(overview, context);
  return [answer, notices(overview), ...details];
}
