import { OUTCOMES } from '../../admission/decision.ts';
import { counted, numeral } from '../query/format.ts';
import type { Counts } from '../query/tally.ts';
import type { Bucket } from '../query/timeline.ts';
import { linkTo, urlTime } from './address.ts';
import { card, h, readableTime } from './dom.ts';

const TICKS = 7;
const DAY_MS = 86_400_000;
const KEY_STEPS: Readonly<Record<string, number>> = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

function totalOf({ outcomes }: Bucket): number {
  return Object.values(outcomes).reduce((sum, count) => sum + count, 0);
}

/** Rounds up to an even number with two significant digits, so that its half is a tidy axis label too. */
function ceiling(most: number): number {
  const step = 2 * 10 ** Math.max(0, `${most}`.length - 2);
  return Math.max(step, Math.ceil(most / step) * step);
}

function bar(bucket: Bucket, top: number): HTMLElement {
  const present = OUTCOMES.filter((outcome) => bucket.outcomes[outcome]);
  if (!present.length) return h('span', { class: 'bar' });
  const [since, until] = [bucket.start, bucket.end].map(urlTime);
  const counts = present.map((outcome) => `${numeral(bucket.outcomes[outcome])} ${outcome}`).join(', ');
  const label = `${readableTime(bucket.start)} to ${readableTime(bucket.end)}: ${counts}`;
  const parts = present.map((outcome) => {
    const part = h('span', { class: outcome });
    part.style.height = `${(bucket.outcomes[outcome] / top) * 100}%`;
    return part;
  });
  return h('a', { class: 'bar', href: linkTo({ since, until }), 'aria-label': label, tabindex: -1 }, ...parts);
}

/** The chart is one stop for Tab, and the arrow keys move within it. */
function operate(plot: HTMLElement, readout: HTMLElement): void {
  const bars = [...plot.querySelectorAll('a')];
  const hint = readout.textContent;
  bars.at(-1)?.setAttribute('tabindex', '0');
  for (const type of ['focusin', 'mouseover']) {
    plot.addEventListener(type, ({ target }) => {
      readout.textContent = (target as Element).closest('a')?.ariaLabel ?? hint;
    });
  }
  plot.addEventListener('mouseleave', () => {
    readout.textContent = hint;
  });
  plot.addEventListener('keydown', (event) => {
    const step = KEY_STEPS[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    const next = Math.max(0, Math.min(bars.length - 1, bars.indexOf(event.target as HTMLAnchorElement) + step));
    for (const [index, each] of bars.entries()) each.tabIndex = index === next ? 0 : -1;
    bars[next]?.focus();
  });
}

function ticks(timeline: readonly Bucket[]): HTMLElement {
  const span = (timeline.at(-1)?.end ?? 0) - (timeline[0]?.start ?? 0);
  const [from, to] = span > 4 * DAY_MS ? [0, 10] : span > DAY_MS ? [5, 16] : [11, span > 3_600_000 ? 16 : 19];
  const least = [1, 2, 3, 4, 6].find((step) => step * TICKS >= timeline.length) ?? 12;
  // A label that shows only the date must stand a whole number of days after the last.
  const perDay = to === 10 ? Math.ceil(DAY_MS / ((timeline[1]?.end ?? DAY_MS) - (timeline[1]?.start ?? 0))) : 1;
  const every = Math.ceil(least / perDay) * perDay;
  const labels = timeline.flatMap(({ start }, index) => {
    if (index % every) return [];
    const label = h('span', {}, readableTime(start).slice(from, to));
    label.style.width = `${(every / timeline.length) * 100}%`;
    return label;
  });
  return h('div', { class: 'ticks', 'aria-hidden': 'true' }, ...labels);
}

export function chart(timeline: readonly Bucket[], { total, outcomes }: Counts): HTMLElement {
  const top = ceiling(Math.max(...timeline.map(totalOf)));
  const plot = h(
    'div',
    { class: 'plot', role: 'group', 'aria-label': 'Timeline' },
    ...timeline.map((each) => bar(each, top)),
  );
  const readout = h('p', { class: 'readout' }, 'Choose a bar to narrow the period. Times are in UTC.');
  operate(plot, readout);
  const legend = outcomes.map(({ name, count }) =>
    h(
      'li',
      {},
      h(
        'a',
        { href: linkTo({ outcome: name }), 'data-to-records': '' },
        h('i', { class: name }),
        `${name} `,
        h('b', {}, numeral(count)),
      ),
    ),
  );
  const scale = h(
    'div',
    { class: 'scale', 'aria-hidden': 'true' },
    ...[top, top / 2, 0].map((mark) => h('span', {}, numeral(mark))),
  );
  return card(
    counted(total, 'record'),
    h('ul', { class: 'legend' }, ...legend),
    h('div', { class: 'chart' }, scale, plot, ticks(timeline)),
    readout,
    outcomes.reduce((sum, { count }) => sum + count, 0) > total &&
      h('p', { class: 'readout' }, 'A record with several outcomes counts under each, and is drawn in the gravest.'),
  );
}
