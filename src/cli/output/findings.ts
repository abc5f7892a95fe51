// How every command shows a decision: each finding, with the diff of what its rule changed or would change.

import type { Change, Finding, Outcome } from '../../admission/decision.ts';
import { printable } from '../../kube/format.ts';
import { paint, type Style } from './terminal.ts';

const STYLES: Record<Outcome, Style> = {
  error: 'red',
  denied: 'red',
  mutated: 'green',
  'would-deny': 'yellow',
  'would-mutate': 'yellow',
  warned: 'yellow',
  skipped: 'dim',
};

export function paintOutcome(outcome: Outcome, text: string = outcome): string {
  return paint(STYLES[outcome], text);
}

function diffLines({ path, before, after }: Change): string[] {
  const line = (sign: string, value: unknown): string => printable(`${sign} ${path}: ${JSON.stringify(value)}`);
  return [
    ...(before === undefined ? [] : [paint('red', line('-', before))]),
    ...(after === undefined ? [] : [paint('green', line('+', after))]),
  ];
}

export function findingLines(findings: readonly Finding[], changes: readonly Change[]): string[] {
  return findings.flatMap(({ rule, outcome, reason, proposed }) => {
    const shown = outcome === 'mutated' ? changes.filter((change) => change.rule === rule) : (proposed ?? []);
    return [
      `${paintOutcome(outcome)} ${printable(`${rule}: ${reason}`)}`,
      ...shown.flatMap(diffLines).map((line) => `  ${line}`),
    ];
  });
}
