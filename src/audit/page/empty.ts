// Why a view has nothing to show. No data is never worded as good news.

import { overlaps } from '../query/filter.ts';
import type { OverviewAnswer, UnknownValue } from '../ui/overview.ts';
import { NONE } from '../ui/shown-values.ts';
import { currentView, filterInForce, linkTo, linkToOnly } from './address.ts';
import { type Child, h, readablePeriod, state } from './dom.ts';

const MAX_OFFERED = 5;
const UNRECORDED = 'The webhook records a write only when a rule changes, refuses, warns about or skips it.';

function clearButton(): Child {
  return filterInForce().size > 0 && h('a', { class: 'button', href: linkToOnly() }, 'Clear the filters');
}

function sharedPairs(a: string, b: string): number {
  return [...a].filter((_, index) => index > 0 && b.includes(a.slice(index - 1, index + 1))).length;
}

/** Names the value, and offers the known ones, most alike first. */
export function unknownValue({ field, value }: UnknownValue, { catalog }: OverviewAnswer): HTMLElement {
  const offered = catalog[field]
    .toSorted((a, b) => sharedPairs(value, b) - sharedPairs(value, a))
    .slice(0, MAX_OFFERED)
    .flatMap((known, index) => [index > 0 && ', ', h('a', { href: linkTo({ [field]: known }) }, known || NONE)]);
  const none = field === 'webhook' ? " Only the API server's audit log names webhooks: import it first." : '';
  const known = offered.length
    ? [' Known: ', ...offered, catalog[field].length > MAX_OFFERED ? ' and more.' : '.']
    : [none];
  return h('span', {}, `No record names the ${field} “${value || NONE}”.`, ...known);
}

/** Returns undefined if the source has records from the period. */
export function noDataView({ covers, filter }: OverviewAnswer): HTMLElement | undefined {
  if (!covers) return state('No records yet', 'The source is empty, so it says nothing either way.', UNRECORDED);
  if (overlaps(filter, covers.first, covers.last)) return undefined;
  return state('No records from this period', `The source covers ${readablePeriod(covers)}.`, clearButton());
}

function noTrialsView({ modes, filter }: OverviewAnswer): HTMLElement {
  const asked = modes.filter(({ rule }) => filter.rule?.includes(rule) ?? true);
  const onTrial = asked.filter(({ mode }) => mode === 'audit' || mode === 'warn');
  const listed = (all: typeof modes): string =>
    all.map(({ rule, mode, overridden }) => `${rule} (${mode}${overridden ? ', by an override' : ''})`).join(', ');
  if (asked.length && !onTrial.length) {
    const how = 'Set a rule to audit or warn in the settings. What it would have changed or refused then shows here.';
    const title = filter.rule ? 'That rule was not on trial' : 'No rule was on trial';
    return state(title, `Modes in this period: ${listed(asked)}.`, how, clearButton());
  }
  return state(
    'No trial is on record for this filter',
    onTrial.length
      ? `On trial in this period: ${listed(onTrial)}.`
      : 'The source does not say whether any rule was on trial in this period.',
    'Either no such write was made, or no rule on trial objected to it. The trail cannot tell which.',
    clearButton(),
  );
}

export function emptyView(overview: OverviewAnswer): HTMLElement {
  const { unknown } = overview;
  const noData = noDataView(overview);
  if (noData) return noData;
  if (unknown[0]) {
    const values = unknown.map((each) => unknownValue(each, overview));
    return state(`Nothing is known of that ${unknown[0].field}`, ...values, clearButton());
  }
  if (currentView() === 'trials') return noTrialsView(overview);
  return state(
    'No records match',
    UNRECORDED,
    !overview.filter.dryRuns && 'Dry runs are left out unless ticked.',
    clearButton(),
  );
}
