import { checkPeriod, type Filter, overlaps } from '../../audit/query/filter.ts';
import {
  counted,
  gapText,
  numeral,
  requestText,
  settingsText,
  unaccountedText,
  unstoppedText,
} from '../../audit/query/format.ts';
import type { Excerpt, Reconciliation, Stats } from '../../audit/query/source.ts';
import type { Count } from '../../audit/query/tally.ts';
import { periodText } from '../../audit/query/time.ts';
import { printable } from '../../kube/format.ts';
import { paint, print, table } from '../output/terminal.ts';
import type { QueryFlags } from './options.ts';
import { reportCoverage } from './remarks.ts';
import { querySource } from './source.ts';

function countTable(title: string, counts: readonly Count[]): string {
  return table(
    [title, 'RECORDS'],
    counts.map(({ name, count }) => [name || '(none)', numeral(count)]),
  );
}

function section(title: string, lines: readonly string[]): string {
  if (!lines.length) return `${paint('bold', `${title}:`)} none\n`;
  return `${paint('bold', `${title}:`)}\n${lines.map((line) => `  ${printable(line)}\n`).join('')}`;
}

function excerptLines<T>({ total, latest }: Excerpt<T>, text: (item: T) => string): string[] {
  const more = total > latest.length ? [`and ${numeral(total - latest.length)} earlier`] : [];
  return [...latest.map(text), ...more];
}

function countSections({ counts }: Stats): string[] {
  if (!counts.total) return [];
  const rules = counts.rules.map(({ rule, outcome, count, namespaces, users }) => [
    rule,
    outcome,
    ...[count, namespaces.filter(({ name }) => name).length, users.length].map(numeral),
  ]);
  return [
    table(['RULE', 'OUTCOME', 'RECORDS', 'NAMESPACES', 'USERS'], rules),
    countTable('OUTCOME', counts.outcomes),
    countTable('NAMESPACE', counts.namespaces),
    countTable('USER', counts.users),
  ];
}

function apiServerSections({ covers, bypassed, unrecorded, unaccounted }: Reconciliation, filter: Filter): string[] {
  const period = `The API server's log covers ${periodText(covers)}`;
  if (!overlaps(filter, covers.first, covers.last)) return [`${period}, which lies outside the period asked for.\n`];
  return [
    `${period}.\n`,
    section('Writes that bypassed the webhook', excerptLines(bypassed, requestText)),
    section('Requests whose record is missing', excerptLines(unrecorded, requestText)),
    section('Records that no request accounts for', excerptLines(unaccounted, unaccountedText)),
  ];
}

function completenessSections({ covers, settings, gaps, unstopped }: Stats, filter: Filter): string[] {
  if (!covers || !overlaps(filter, covers.first, covers.last)) {
    return [
      `The source holds no records${covers ? ' from this period' : ''}, so whether any are missing is unknown.\n`,
    ];
  }
  return [
    section('Changes of settings', settings.map(settingsText)),
    section('Gaps', gaps.map(gapText)),
    section('Replicas without a stop', unstopped.map(unstoppedText)),
    'usher audit verify also finds altered records, missing runs, and times when the webhook was not called.\n',
  ];
}

function textOf(stats: Stats, apiServer: Reconciliation | undefined, filter: Filter): string {
  const { covers, counts } = stats;
  return [
    `${counted(counts.total, 'matching record')}.${covers ? ` The source covers ${periodText(covers)}.` : ''}\n`,
    ...countSections(stats),
    ...completenessSections(stats, filter),
    ...(apiServer ? apiServerSections(apiServer, filter) : []),
  ].join('\n');
}

export async function stats(flags: QueryFlags<'table' | 'json'>): Promise<void> {
  checkPeriod(flags);
  const run = flags.webhook ? (await import('./by-webhook.ts')).queryByWebhook : querySource;
  return run(flags, async (source, fromPods) => {
    const found = await source.stats(flags);
    const apiServer = await source.reconcile(flags);
    const { covers, counts, settings, gaps, unstopped } = found;
    const json = (): string => printable(JSON.stringify({ covers, counts, settings, gaps, unstopped, apiServer }));
    await print(flags.output === 'json' ? `${json()}\n` : textOf(found, apiServer, flags));
    reportCoverage({ ...found, gaps: [] }, flags, fromPods);
  });
}
