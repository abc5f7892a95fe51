import { lineIn, locatedFindings, titleOf } from '../../check/locate.ts';
import { isChanged, isDenied, type Result } from '../../check/result.ts';
import { printable } from '../../kube/format.ts';
import { findingLines } from '../output/findings.ts';
import { paint } from '../output/terminal.ts';

function verdictOf(result: Result): string {
  if (isDenied(result)) return 'denied';
  return isChanged(result) ? 'changed' : 'unchanged';
}

/** Every line that says something starts with `file:line`, which editors and terminals can follow. */
function resultText(result: Result): string {
  const place = (line: number): string => printable(`${result.manifest.source.name}:${line}:`);
  const start = place(lineIn(result));
  const action = result.request.operation === 'UPDATE' ? ' (update)' : '';
  const lines = [paint('bold', `${start} ${printable(titleOf(result))}${action}: ${verdictOf(result)}`)];
  for (const { finding, changes, line } of locatedFindings(result)) {
    const [reason, ...diff] = findingLines([finding], changes);
    lines.push(`  ${place(line)} ${reason}`, ...diff.map((each) => `  ${each}`));
  }
  for (const note of result.notes) lines.push(`  ${start} ${paint('cyan', 'note')} ${printable(note)}`);
  return `${lines.join('\n')}\n\n`;
}

export function* diffOutput(results: readonly Result[], total: number): Generator<string> {
  const counts = new Map(['changed', 'denied', 'unchanged'].map((verdict) => [verdict, 0]));
  for (const result of results) {
    counts.set(verdictOf(result), (counts.get(verdictOf(result)) ?? 0) + 1);
    yield resultText(result);
  }
  const parts = [...counts].map(([verdict, count]) => `${count} ${verdict}`);
  const others = total - new Set(results.map(({ manifest }) => manifest)).size;
  if (others) parts.push(`${others} of other kinds`);
  yield `${parts.join(', ')}\n`;
}
