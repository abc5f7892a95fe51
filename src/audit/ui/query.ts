// The page's URL and its requests spell a filter as the commands' flags do.

import { checkPeriod, type Filter, parseOutcomes, TEXT_FIELDS } from '../query/filter.ts';
import { parseTime } from '../query/time.ts';
import type { PageRequest } from '../store/select.ts';

export class BadQuery extends Error {}

function field<T>(name: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new BadQuery(`${name}: ${(error as Error).message}`);
  }
}

export function filterOf(query: URLSearchParams): Filter {
  const filter: Filter = { dryRuns: query.has('dry-runs') };
  for (const name of ['since', 'until'] as const) {
    const text = query.get(name);
    if (text) filter[name] = field(name, () => parseTime(text, Date.now()));
  }
  for (const name of TEXT_FIELDS) if (query.has(name)) filter[name] = query.getAll(name);
  if (query.has('outcome')) filter.outcome = field('outcome', () => query.getAll('outcome').flatMap(parseOutcomes));
  field('until', () => checkPeriod(filter));
  return filter;
}

/** `older` and `newer` hold the cursor of the record that the page lies beyond. */
export function directionOf(query: URLSearchParams): Omit<PageRequest, 'limit'> {
  const name = query.has('newer') ? 'newer' : 'older';
  const text = query.get(name);
  if (text === null) return { order: 'desc' };
  const [, time, position] = /^(-?\d{1,15}),(\d{1,15})$/.exec(text) ?? [];
  if (!position) throw new BadQuery(`${name}: expected the place of a record, as the page's own links have it`);
  return { order: name === 'newer' ? 'asc' : 'desc', after: [Number(time), Number(position)] };
}
