// Everything that the page shows above its table, for one moment of the trail.

import type { Mode, Override } from '../../policy/rule.ts';
import type { Catalog } from '../query/catalog.ts';
import type { Filter } from '../query/filter.ts';
import { shortfalls } from '../query/format.ts';
import { kindMatcher, patternMatcher } from '../query/patterns.ts';
import { periodText } from '../query/time.ts';
import type { EventRecord } from '../record.ts';
import type { Overview } from '../store/store-source.ts';
import type { PageSource } from './page-source.ts';
import { filterOf, type Moment } from './query.ts';

/** At least as long as the id that `usher audit list` prints. */
const RECORD_ID = /^[0-9a-f]{8}[-0-9a-f]*$/i;

/** A value of the filter that occurs nowhere in the source, and so is probably mistyped. */
export interface UnknownValue {
  field: keyof Catalog;
  value: string;
}

interface RuleMode {
  rule: string;
  mode: Mode;
  /** An override gave it this mode, for some namespaces or users only. */
  overridden?: boolean;
}

export interface OverviewAnswer extends Overview, Pick<PageSource, 'label' | 'readOnceAt'> {
  moment: Moment;
  /** As the server understood it. */
  filter: Filter;
  /** Ways in which the source is incomplete. */
  remarks: string[];
  catalog: Catalog;
  unknown: UnknownValue[];
  /** Each mode that a rule had during the period. Empty if the source holds no settings for it. */
  modes: RuleMode[];
  /** Set when the name that was asked for matches no object, but starts a record's id. */
  recordId?: string;
}

function modesIn({ config: { rules, overrides = [] } }: EventRecord): RuleMode[] {
  const overridden = (overrides as unknown as Override[]).flatMap(({ rules: named = Object.keys(rules), mode }) =>
    named.map((rule) => ({ rule, mode, overridden: true })),
  );
  return [...Object.entries(rules).map(([rule, mode]) => ({ rule, mode })), ...overridden];
}

function modesDuring(events: readonly EventRecord[], { since = -Infinity, until = Infinity }: Filter): RuleMode[] {
  const earlier = events.filter(({ time }) => Date.parse(time) < since);
  const within = events.filter(({ time }) => Date.parse(time) >= since && Date.parse(time) < until);
  // Replicas share their settings, so the last event before the period says what was in force when it began.
  const all = [...earlier.slice(-1), ...within].flatMap(modesIn);
  return [...new Map(all.map((each) => [JSON.stringify(each), each])).values()];
}

function unknownValues(filter: Filter, catalog: Catalog): UnknownValue[] {
  return (Object.keys(catalog) as (keyof Catalog)[]).flatMap((field) => {
    const matcher = field === 'kind' ? kindMatcher : patternMatcher;
    const unknown = filter[field]?.filter((value) => !catalog[field].some((known) => matcher([value])(known)));
    return unknown?.map((value) => ({ field, value })) ?? [];
  });
}

/** Only the API server's log names webhooks, so a filter by webhook sees no further than that log. */
async function webhookCoverage({ source }: PageSource, { webhook }: Filter): Promise<string[]> {
  const period = webhook && (await source.apiLogPeriod());
  return period ? [`the Webhook filter sees only what the API server's log covers: ${periodText(period)}`] : [];
}

export async function overviewOf(page: PageSource, query: URLSearchParams, moment: Moment): Promise<OverviewAnswer> {
  const { source, label, readOnceAt, follow } = page;
  const [recorded, events] = await Promise.all([source.catalog(), source.events()]);
  const configured = events.flatMap(({ config }) => Object.keys(config.rules));
  const catalog = { ...recorded, rule: [...new Set([...recorded.rule, ...configured])].sort() };
  const filter = filterOf(query, moment, catalog.user);
  const stats = await source.stats(filter);
  const name = query.get('name') ?? '';
  const isId = !stats.counts.total && RECORD_ID.test(name) && (await source.find(name.toLowerCase())).length > 0;
  return {
    ...stats,
    label,
    readOnceAt,
    moment,
    filter,
    remarks: [
      ...(page.remarks?.() ?? []),
      ...(stats.covers ? shortfalls(stats, filter, follow !== undefined) : []),
      ...(await webhookCoverage(page, filter)),
    ],
    catalog,
    unknown: unknownValues(filter, catalog),
    modes: modesDuring(events, filter),
    recordId: isId ? name : undefined,
  };
}
