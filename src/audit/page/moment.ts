// Says which moment of the trail the page shows, and whether the source has moved on since.

import type { OverviewAnswer } from '../ui/overview.ts';
import type { Moment } from '../ui/query.ts';
import { linkTo } from './address.ts';
import { byId, fill, h, readablePeriod, readableTime } from './dom.ts';
import { ask } from './server.ts';

const POLL_MS = 3000;
let shown: Moment | undefined;

function showNews(text?: string, action = ''): void {
  const news = byId('news');
  if (!text) fill(news);
  else if (news.firstChild?.textContent !== text) fill(news, text, ' ', h('a', { href: linkTo({}) }, action));
}

/** Without an overview, clears what was said of the last one. */
export function showMoment(overview?: OverviewAnswer): void {
  if (shown !== overview?.moment) showNews();
  shown = overview?.moment;
  if (!overview) {
    fill(byId('moment'));
    return;
  }
  const { label, covers, moment, readOnceAt } = overview;
  fill(byId('source'), h('b', {}, label), covers && h('span', {}, readablePeriod(covers)));
  const asOf = `As of ${readableTime(readOnceAt ?? moment.time)} UTC`;
  fill(byId('moment'), readOnceAt ? `${asOf}, when the logs were read. Later records will not appear.` : `${asOf}.`);
}

async function check(): Promise<void> {
  const before = shown;
  if (!before || document.hidden) return;
  const news = await ask<Moment>('moment').then(
    ({ position }) => (position === before.position ? [] : ['More has been recorded since.', 'Refresh']),
    (error: Error) => [`There may be more. ${error.message}`, 'Try again'],
  );
  if (before === shown) showNews(...news);
}

export function watchForNews(): void {
  setTimeout(() => check().finally(watchForNews), POLL_MS);
}
