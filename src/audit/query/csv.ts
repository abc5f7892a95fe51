import { stringify } from 'csv-stringify/sync';
import { printable } from '../../kube/format.ts';
import { type AuditEntry, isCall } from './entry.ts';
import { actingRules } from './format.ts';

const COLUMNS = [
  'time',
  'id',
  'event',
  'outcome',
  'allowed',
  'stored',
  'dryRun',
  'operation',
  'kind',
  'subresource',
  'namespace',
  'name',
  'generateName',
  'user',
  'rules',
  'reasons',
  'changes',
  'proposed',
  'instance',
  'seq',
  'settings',
  'group',
  'cluster',
] as const;

type Row = Partial<Record<(typeof COLUMNS)[number], string | number | boolean>>;

function listed(items: readonly unknown[]): string {
  return items.length ? JSON.stringify(items) : '';
}

function rowOf({ record, request }: AuditEntry): Row {
  if (!isCall(record)) return record;
  return {
    ...record,
    stored: request?.stored,
    name: record.name ?? request?.name,
    user: record.user.username,
    rules: actingRules(record).join(' '),
    reasons: record.findings.map(({ rule, reason }) => `${rule}: ${reason}`).join(' | '),
    changes: listed(record.changes),
    proposed: listed(record.findings.flatMap(({ proposed = [] }) => proposed)),
  };
}

function csvText(rows: readonly (readonly string[])[]): string {
  // A spreadsheet set up for semicolons would start a cell, and so perhaps a formula, after one that is not quoted.
  return stringify([...rows], { escape_formulas: true, quoted_match: /;/, record_delimiter: 'windows' });
}

/** The header, and then a row for each record. A cell that a spreadsheet would run starts with an apostrophe. */
export async function* csvOf(batches: AsyncIterable<AuditEntry[]>): AsyncGenerator<string> {
  yield csvText([COLUMNS]);
  for await (const batch of batches) {
    yield csvText(batch.map(rowOf).map((row) => COLUMNS.map((column) => printable(`${row[column] ?? ''}`))));
  }
}
