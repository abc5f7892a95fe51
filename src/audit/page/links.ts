// Links from a sentence to the records that it speaks of.

import { linkTo, linkToOnly, urlTime } from './address.ts';
import { h, readableTime } from './dom.ts';

/** A period is widened by this much, so that the records on both sides of it show. */
const MARGIN_MS = 60_000;

export function recordLink(id: string, text: string): HTMLElement {
  return h('a', { href: linkTo({ record: id }) }, text);
}

function periodText(from: string | undefined, to: string | undefined): string {
  const [first, last] = [from, to].map((time) => time && readableTime(time));
  if (!first || !last) return first ? `after ${first}` : `before ${last}`;
  return first === last ? `at ${first}` : `between ${first} and ${last}`;
}

/** Leads to every record of the period. One of its ends may be open. */
export function periodLink(
  from: string | undefined,
  to: string | undefined,
  text = `${periodText(from, to)} UTC`,
): HTMLElement {
  const moved = (time: string | undefined, by: number): string | undefined =>
    time && urlTime(Math.floor((Date.parse(time) + by) / 1000) * 1000);
  const period = { since: moved(from, -MARGIN_MS), until: moved(to, MARGIN_MS) };
  const href = linkToOnly({ view: undefined, ...period, 'dry-runs': 'true' });
  return h('a', { href, 'data-to-records': '' }, text);
}

export function replica(instance: string): HTMLElement {
  return h('span', {}, 'replica ', h('code', {}, instance));
}
