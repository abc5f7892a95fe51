import { orList } from '../../kube/format.ts';
import { findingsOf, problemText, type ScanReport } from '../../scan/report.ts';
import { table } from '../output/terminal.ts';

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Thousands of rows share a few remedies, so each is spelt out once. */
export function* tableOutput(report: ScanReport): Generator<string> {
  const findings = findingsOf(report);
  const remedies = [...new Set(findings.map(({ remedy }) => remedy))];
  if (findings.length) {
    const rows = findings.map((finding) => {
      const { result, kind, namespace = '-', name, rule, remedy } = finding;
      return [result, kind, namespace, name, rule, `[${remedies.indexOf(remedy) + 1}]`, problemText(finding)];
    });
    yield table(['RESULT', 'KIND', 'NAMESPACE', 'NAME', 'RULE', 'REMEDY', 'PROBLEM'], rows);
    yield `\n${remedies.map((remedy, index) => `[${index + 1}] ${remedy}\n`).join('')}\n`;
  }
  const kinds = Object.entries(report.scanned).map(([kind, count]) => counted(count, kind));
  const failures = findings.filter(({ result }) => result === 'fail').length;
  const found = `${counted(failures, 'failure')}, ${counted(findings.length - failures, 'warning')}`;
  yield kinds.length ? `Scanned ${kinds.join(', ')}: ${found}.\n` : 'Scanned nothing.\n';
  if (report.unscanned.length) yield `The scan is incomplete: you may not list ${orList(report.unscanned)}.\n`;
}
