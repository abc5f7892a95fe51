// The URL holds all of the page's state, so that reloading, going back and bookmarks work.

import { TEXT_FIELDS } from '../query/filter.ts';
import { parseFlag } from '../ui/query.ts';
import { NO_NAME, NONE } from '../ui/shown-values.ts';

export const PERIOD_FIELDS: readonly string[] = ['since', 'until'];
export const FILTER_FIELDS: readonly string[] = [...PERIOD_FIELDS, ...TEXT_FIELDS, 'outcome', 'dry-runs'];
export const TRIAL_OUTCOMES: readonly string[] = ['would-deny', 'would-mutate'];
/** Where an empty value means "has none" rather than "any", how the form shows it. */
const EMPTY_VALUES: Readonly<Record<string, string>> = { namespace: NONE, user: NONE, name: NO_NAME };

export const VIEWS = { activity: 'Activity', trials: 'If enforced', completeness: 'Completeness' } as const;
export type View = keyof typeof VIEWS;

/** A list repeats a parameter, and undefined removes it. */
export type QueryChanges = Readonly<Record<string, string | readonly string[] | undefined>>;

export function current(): URLSearchParams {
  return new URLSearchParams(location.search);
}

export function currentView(): View {
  const view = current().get('view') ?? '';
  return Object.hasOwn(VIEWS, view) ? (view as View) : 'activity';
}

/** This page with some parameters changed. Every change but opening or closing a record returns to the first page. */
export function linkTo(changes: QueryChanges): string {
  const query = current();
  if (!('record' in changes)) for (const name of ['older', 'newer', 'record']) query.delete(name);
  for (const [name, values = []] of Object.entries(changes)) {
    query.delete(name);
    for (const value of [values].flat()) query.append(name, value);
  }
  return query.size ? `/?${query}` : '/';
}

/** A link that replaces the whole filter. */
export function linkToOnly(changes: QueryChanges = {}): string {
  return linkTo({ ...Object.fromEntries(FILTER_FIELDS.map((name) => [name, undefined])), ...changes });
}

export function urlTime(time: number): string {
  return new Date(time).toISOString().replace('.000', '');
}

function valuesInForce(name: string): string[] {
  const values = current().getAll(name);
  if (PERIOD_FIELDS.includes(name)) return values.filter(Boolean).slice(0, 1);
  if (currentView() === 'completeness') return [];
  if (name === 'dry-runs') {
    const on = parseFlag(values[0] ?? null);
    // A value that is neither on nor off goes to the server, which says what is wrong with it.
    return on === undefined ? values.slice(0, 1) : on ? ['true'] : [];
  }
  if (name !== 'outcome') return values.flatMap((value) => value || (EMPTY_VALUES[name] ?? []));
  const outcomes = values.flatMap((value) => value.split(',')).flatMap((word) => word.trim() || []);
  return currentView() === 'trials' ? outcomes.filter((outcome) => TRIAL_OUTCOMES.includes(outcome)) : outcomes;
}

/** The part of the URL that this view obeys. The form, the requests and the export all read it from here. */
export function filterInForce(): URLSearchParams {
  const pairs = FILTER_FIELDS.flatMap((name) => [...new Set(valuesInForce(name))].map((value) => [name, value]));
  return new URLSearchParams(pairs);
}

/** What to ask the server. "If enforced" is a filter on outcomes. */
export function filterQuery(): URLSearchParams {
  const query = filterInForce();
  if (currentView() === 'trials' && !query.has('outcome')) query.set('outcome', TRIAL_OUTCOMES.join());
  return query;
}
