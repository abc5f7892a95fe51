import { checkPeriod } from '../../audit/query/filter.ts';
import { type Entry, isCall } from '../../audit/query/source.ts';
import { shortTime } from '../../audit/query/time.ts';
import { actingRules, shownName } from '../../audit/query/wording.ts';
import { paintOutcome } from '../output/findings.ts';
import { paint, print, printable, remark } from '../output/terminal.ts';
import { csvOf } from './csv.ts';
import type { QueryFlags } from './options.ts';
import { reportCoverage } from './remarks.ts';
import { querySource } from './source.ts';

const HEADER = ['TIME', 'ID', 'OUTCOME', 'KIND', 'NAMESPACE', 'NAME', 'USER', 'RULES'];
const OUTCOME_COLUMN = HEADER.indexOf('OUTCOME');
/** One long name must not push every later row off the screen. */
const MAX_WIDTH = 64;

function cellsOf({ record, request }: Entry): string[] {
  const [time, id] = [shortTime(record.time), record.id.slice(0, 8)];
  if (!isCall(record)) {
    return [
      time,
      id,
      record.event,
      '(event)',
      '-',
      printable(record.instance),
      '-',
      printable(`settings ${record.settings}`),
    ];
  }
  const note = record.dryRun ? ' (dry run)' : record.allowed && request?.stored === false ? ' (not stored)' : '';
  const texts = [
    record.kind,
    record.namespace,
    shownName(record, request),
    record.user.username,
    actingRules(record).join(),
  ];
  return [time, id, record.outcome + note, ...texts.map((text) => (text ? printable(text) : '-'))];
}

function widen(widths: readonly number[], rows: readonly string[][]): number[] {
  const widest = (width: number, column: number): number =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), width);
  return widths.map((width, column) => Math.min(MAX_WIDTH, widest(width, column)));
}

/** Rows are printed as they come, so a column widens when it has to. */
async function* tableOf(batches: AsyncIterable<Entry[]>): AsyncGenerator<string> {
  let widths = HEADER.slice(0, -1).map(({ length }) => length);
  const padded = (cells: readonly string[]): string[] => cells.map((cell, column) => cell.padEnd(widths[column] ?? 0));
  // Asking costs a look at the environment, which is too much for every row.
  const coloured = paint('bold', 'any') !== 'any';
  const line = ({ record }: Entry, row: readonly string[] = []): string => {
    const cells = padded(row);
    if (coloured && isCall(record)) cells[OUTCOME_COLUMN] = paintOutcome(record.outcome, cells[OUTCOME_COLUMN]);
    return `${cells.join('  ')}\n`;
  };
  let started = false;
  for await (const batch of batches) {
    const rows = batch.map(cellsOf);
    widths = widen(widths, rows);
    if (!started) yield `${paint('bold', padded(HEADER).join('  '))}\n`;
    started = true;
    yield batch.map((entry, index) => line(entry, rows[index])).join('');
  }
  if (!started) remark('no records match');
}

/** Byte for byte as they were written, but for a terminal: JSON lets some of its control characters through. */
async function* jsonOf(batches: AsyncIterable<Entry[]>): AsyncGenerator<string> {
  for await (const batch of batches) {
    yield `${batch.map(({ text }) => (process.stdout.isTTY ? printable(text) : text)).join('\n')}\n`;
  }
}

const FORMATS = { table: tableOf, json: jsonOf, csv: csvOf };

export function list(flags: QueryFlags<keyof typeof FORMATS>): Promise<void> {
  checkPeriod(flags);
  return querySource(
    flags,
    async (source, fromPods) => {
      for await (const text of FORMATS[flags.output](source.entries(flags))) await print(text);
      reportCoverage(await source.continuity(flags), flags, fromPods);
    },
    async (source) => reportCoverage(await source.continuity(flags), flags, true),
  );
}
