import { readFileSync } from 'node:fs';
import { RULES } from '../../src/rules/index.ts';

const PAGE = 'docs/rules.md';

export function* files(): Generator<[string, string]> {
  const rows = RULES.map(
    ({ id, families, defaultMode, description }) =>
      `| \`${id}\` | ${families.join(', ')} | ${description} | \`${defaultMode}\` |`,
  );
  const table = [
    '<!-- rules -->',
    '| Rule | On | What it does | Default |',
    '| --- | --- | --- | --- |',
    ...rows,
    '<!-- /rules -->',
  ];
  yield [PAGE, readFileSync(PAGE, 'utf8').replace(/<!-- rules -->.*<!-- \/rules -->/s, table.join('\n'))];
}
