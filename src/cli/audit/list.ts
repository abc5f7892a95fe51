import { csvOf } from '../../audit/query/csv.ts';
import { type AuditEntry, isCall } from '../../audit/query/entry.ts';
import { checkPeriod } from '../../audit/query/filter.ts';
import { actingRules, counted, shownName } from '../../audit/query/format.ts';
import type { AuditSource } from '../../audit/query/source.ts';
import { shortTime } from '../../audit/query/time.ts';
import type { AuditRecord } from '../../audit/record.ts';
import { printable } from '../../kube/format.ts';
import { paintOutcome } from '../output/findings.ts';
import { paint, print, remark } from '../output/terminal.ts';
import type { QueryFlags } from './options.ts';
import { reportCoverage } from './remarks.ts';
import { querySource } from './source.ts';

const HEADER = ['TIME', 'ID', 'OUTCOME', 'KIND', 'NAMESPACE', 'NAME', 'USER', 'RULES'];
/** One long name must not push every later row off the screen. */
const MAX_WIDTH = 64;

function cellsOf({ record, request }: AuditEntry): string[] {
  const time = shortTime(record.time);
  const id = record.id.slice(0, 8);
  if (!isCall(record))
    return [time, id, record.event, '(event)', '-', record.instance, '-', `settings ${record.settings}`];
  const note = record.dryRun ? ' (dry run)' : record.allowed && request?.stored === false ? ' (not stored)' : '';
  const { outcome, kind, namespace, user } = record;
  const name = shownName(record, request);
  return [
    time,
    id,
    outcome + note,
    kind,
    namespace || '-',
    name || '-',
    user.username || '-',
    actingRules(record).join(),
  ];
}

/** Rows are printed as they come, so a column widens when it has to. */
async function* tableOf(batches: AsyncIterable<AuditEntry[]>): AsyncGenerator<string> {
  let widths = HEADER.slice(0, -1).map(({ length }) => length);
  // Painting looks at the environment, which is too slow for every row of a file.
  const coloured = paint('bold', 'any') !== 'any';

  function line(row: readonly string[], record?: AuditRecord): string {
    const cell = (column: number): string => `${row[column]?.padEnd(widths[column] ?? 0)}  `;
    const outcome = coloured && record && isCall(record) ? paintOutcome(record.outcome, cell(2)) : cell(2);
    return cell(0) + cell(1) + outcome + printable(cell(3) + cell(4) + cell(5) + cell(6) + row[7]);
  }

  let started = false;
  for await (const batch of batches) {
    const rows = batch.map(cellsOf);
    widths = widths.map((least, column) =>
      rows.reduce((width, row) => Math.max(width, Math.min(MAX_WIDTH, row[column]?.length ?? 0)), least),
    );
    if (!started) yield `${paint('bold', line(HEADER))}\n`;
    started = true;
    yield `${rows.map((row, index) => line(row, batch[index]?.record)).join('\n')}\n`;
  }
  if (!started) remark('no records match');
}

/** Byte for byte as they were written, but for a terminal: JSON lets some of its control characters through. */
async function* jsonOf(batches: AsyncIterable<AuditEntry[]>): AsyncGenerator<string> {
  for await (const batch of batches) {
    yield `${batch.map(({ text }) => (process.stdout.isTTY ? printable(text) : text)).join('\n')}\n`;
  }
}

const FORMATS = { table: tableOf, json: jsonOf, csv: csvOf };

export async function list(flags: QueryFlags<keyof typeof FORMATS>): Promise<void> {
  checkPeriod(flags);
  let hidden = 0;

  async function* shown(source: AuditSource): AsyncGenerator<AuditEntry[]> {
    for await (const batch of source.entries({ ...flags, dryRuns: true, seals: flags.output === 'json' })) {
      const kept = batch.filter(({ record }) => flags.dryRuns || !isCall(record) || !record.dryRun);
      hidden += batch.length - kept.length;
      if (kept.length) yield kept;
    }
  }

  async function reportOmissions(source: AuditSource, fromPods: boolean): Promise<void> {
    if (hidden) remark(`hid ${counted(hidden, 'dry run')}; --dry-runs shows them`);
    reportCoverage(await source.continuity(flags), flags, fromPods);
  }

  async function query(source: AuditSource, fromPods: boolean): Promise<void> {
    for await (const text of FORMATS[flags.output](shown(source))) await print(text);
    await reportOmissions(source, fromPods);
  }

  if (flags.webhook) return (await import('./by-webhook.ts')).queryByWebhook(flags, query);
  return querySource(flags, query, (source) => reportOmissions(source, true));
}
