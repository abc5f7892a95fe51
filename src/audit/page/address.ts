// The URL holds all of the page's state, so that reloading, going back and bookmarks work.

import { TEXT_FIELDS } from '../query/filter.ts';

export const FILTER_FIELDS: readonly string[] = ['since', 'until', ...TEXT_FIELDS, 'outcome', 'dry-runs'];
export const TRIAL_OUTCOMES: readonly string[] = ['would-deny', 'would-mutate'];

export type QueryChanges = Readonly<Record<string, string | undefined>>;

export function current(): URLSearchParams {
  return new URLSearchParams(location.search);
}

/** This page with some parameters changed. Any change but of the open record starts from the newest again. */
export function linkTo(changes: QueryChanges): string {
  const query = current();
  if (!('record' in changes)) for (const name of ['older', 'newer', 'record']) query.delete(name);
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined) query.delete(name);
    else query.set(name, value);
  }
  return query.size ? `/?${query}` : '/';
}

export function unfiltered(): string {
  return linkTo(Object.fromEntries(FILTER_FIELDS.map((name) => [name, undefined])));
}

/** What to ask the server. The view of trials is a filter on outcomes. */
export function filterQuery(): URLSearchParams {
  const query = new URLSearchParams([...current()].filter(([name]) => FILTER_FIELDS.includes(name)));
  if (current().get('view') === 'trials' && !TRIAL_OUTCOMES.includes(query.get('outcome') ?? '')) {
    query.set('outcome', TRIAL_OUTCOMES.join());
  }
  return query;
}
