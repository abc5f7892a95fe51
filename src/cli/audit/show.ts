import { type AuditEntry, isCall } from '../../audit/query/entry.ts';
import { callFacts, objectText } from '../../audit/query/format.ts';
import { printable } from '../../kube/format.ts';
import { findingLines, paintOutcome } from '../output/findings.ts';
import { paint, print } from '../output/terminal.ts';
import type { QueryFlags } from './options.ts';
import { reportCoverage } from './remarks.ts';
import { querySource } from './source.ts';

function factLines(facts: readonly [string, string][]): string[] {
  return facts.map(([name, value]) => `${paint('dim', `${name}:`.padEnd(13))}${printable(value)}`);
}

function linesOf({ record, request }: AuditEntry): string[] {
  if (isCall(record)) {
    const title = `${paint('bold', printable(objectText(record, request)))}: ${paintOutcome(record.outcome)}`;
    return [title, '', ...factLines(callFacts(record, request)), '', ...findingLines(record.findings, record.changes)];
  }
  if (record.event === 'seal')
    return [printable(`${record.instance}: sealed at ${record.time} with the key ${record.key}`)];
  const facts: [string, string][] = [
    ['Time', record.time],
    ...(record.reason ? [['Reason', record.reason] as [string, string]] : []),
    ['Version', record.version],
    ['On failure', record.failClosed ? 'refuse' : 'admit'],
    ['Settings', record.settings],
    ['Record', record.id],
  ];
  const config = JSON.stringify(record.config, null, 2).split('\n').map(printable);
  return [paint('bold', printable(`${record.instance}: ${record.event}`)), '', ...factLines(facts), '', ...config];
}

export function show(id: string, flags: QueryFlags<'text' | 'json'>): Promise<void> {
  const start = id.trim().toLowerCase();
  if (!/^[-0-9a-z]+$/.test(start)) throw new Error('expected the id of a record, or its first characters');
  return querySource(flags, async (source, fromPods) => {
    const found = await source.find(start);
    const [entry] = found;
    if (found.length > 1) {
      throw new Error(
        `several ids start with ${start}, such as ${found
          .slice(0, 3)
          .map(({ record }) => record.id)
          .join(', ')}`,
      );
    }
    if (!entry) {
      reportCoverage(await source.continuity({}), {}, fromPods);
      throw new Error(`no record has an id that starts with ${start}`);
    }
    const { record, request } = entry;
    const lines = flags.output === 'json' ? [printable(JSON.stringify({ record, request }))] : linesOf(entry);
    await print(`${lines.join('\n')}\n`);
  });
}
