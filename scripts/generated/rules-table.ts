import { readFileSync } from 'node:fs';
import { BUILTIN_RULES } from '../../src/policy/builtin/index.ts';

const PAGE = 'docs/rules.md';
const HEADER = ['Rule', 'On', 'What it does', 'Default'];

export function* files(): Generator<[string, string]> {
  const rows = BUILTIN_RULES.map(({ id, match, defaultMode, description }) => [
    `\`${id}\``,
    [...new Set(match.flatMap(({ targets }) => targets[0].kind))].join(', '),
    description,
    `\`${defaultMode}\``,
  ]);
  // Aligned as the formatter would, or each of the two would undo the other's work.
  const widths = HEADER.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column].length)));
  const lines = [HEADER, widths.map((width) => '-'.repeat(width)), ...rows].map(
    (row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`,
  );
  const table = ['<!-- rules -->', ...lines, '<!-- /rules -->'].join('\n');
  yield [PAGE, readFileSync(PAGE, 'utf8').replace(/<!-- rules -->.*<!-- \/rules -->/s, table)];
}
