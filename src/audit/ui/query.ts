// The page's URL and its requests spell a filter as the commands' flags do. The server and the page both use this file.

import { checkPeriod, type Filter, parseOutcomes, TEXT_FIELDS } from '../query/filter.ts';
import { parseTime } from '../query/time.ts';
import type { PageRequest } from '../store/select.ts';
import { fromShown, fullUserName, namePatterns } from './shown-values.ts';

export class BadQuery extends Error {}

/** Pins counts, rows and exports to one state of the trail. */
export interface Moment {
  /** What `7d` counts back from. */
  time: number;
  /** The store's last position at that time. */
  position: number;
}

function field<T>(name: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new BadQuery(`${name}: ${(error as Error).message}`);
  }
}

/** A flag with no value is on. Returns undefined for a value that means neither on nor off. */
export function parseFlag(text: string | null): boolean | undefined {
  if (text === null || /^(false|no|off|0)$/i.test(text)) return false;
  return /^(true|yes|on|1|)$/i.test(text) || undefined;
}

export function filterOf(query: URLSearchParams, moment: Moment, knownUsers: readonly string[]): Filter {
  const dryRuns = parseFlag(query.get('dry-runs'));
  if (dryRuns === undefined) throw new BadQuery('dry-runs: expected true or false');
  const filter: Filter = { dryRuns, upTo: moment.position };
  for (const name of ['since', 'until'] as const) {
    const text = query.get(name);
    if (text) filter[name] = field(name, () => parseTime(text.replace(/ UTC\s*$/i, ''), moment.time));
  }
  for (const name of TEXT_FIELDS) if (query.has(name)) filter[name] = query.getAll(name).map(fromShown);
  filter.name &&= filter.name.flatMap(namePatterns);
  filter.user &&= filter.user.map((user) => fullUserName(user, knownUsers));
  if (query.has('outcome')) filter.outcome = field('outcome', () => query.getAll('outcome').flatMap(parseOutcomes));
  field('until', () => checkPeriod(filter));
  return filter;
}

function timeAndPosition(query: URLSearchParams, name: string): [number, number] | undefined {
  const text = query.get(name);
  if (text === null) return undefined;
  const [, time, position] = /^(-?\d{1,15}),(\d{1,15})$/.exec(text) ?? [];
  if (!position) throw new BadQuery(`${name}: expected a time and a position, as in the page's own links`);
  return [Number(time), Number(position)];
}

/** `at` holds the moment of the overview that a request belongs to. */
export function momentOf(query: URLSearchParams): Moment | undefined {
  const at = timeAndPosition(query, 'at');
  return at && { time: at[0], position: at[1] };
}

/** `older` or `newer` holds the cursor of the record after which the page starts. */
export function directionOf(query: URLSearchParams): Omit<PageRequest, 'limit'> {
  const newer = timeAndPosition(query, 'newer');
  return newer ? { order: 'asc', after: newer } : { order: 'desc', after: timeAndPosition(query, 'older') };
}

/** The query part of a page's address, whichever host and port served it. Also takes the query part alone. */
export function viewOf(address: string): string {
  const text = address.trim();
  const query = /^https?:\/\//i.test(text)
    ? new URL(text).searchParams
    : new URLSearchParams(text.replace(/^\/?\?/, ''));
  if (text && !/^https?:\/\/|=/i.test(text))
    throw new Error('--view: expected the address of a page, or what Share this view gives');
  return query.size ? `?${query}` : '';
}
