import { patchStepText, webhookText, writeText } from '../../audit/explain/format.ts';
import { type StoryWrite, storyOf } from '../../audit/explain/story.ts';
import { checkPeriod } from '../../audit/query/filter.ts';
import { printable } from '../../kube/format.ts';
import { findingLines } from '../output/findings.ts';
import { paint, print, remark } from '../output/terminal.ts';
import { queryStore } from './import.ts';
import type { QueryFlags } from './options.ts';
import { reportCoverage } from './remarks.ts';

function linesOf(write: StoryWrite): string[] {
  const calls = (write.request?.webhooks ?? []).flatMap((call, index) => {
    const title = printable(`${index + 1}. ${webhookText(call)}`);
    const steps = (call.changes ?? []).map((step) => `     ${printable(patchStepText(step))}`);
    return [call.changed || call.failedOpen ? title : paint('dim', title), ...steps];
  });
  const reasons = write.records.flatMap(({ id, findings, changes }) => [
    `kube-usher's record ${id.slice(0, 8)}:`,
    ...findingLines(findings, changes).map((line) => `  ${line}`),
  ]);
  return [paint('bold', printable(writeText(write))), ...[...calls, ...reasons].map((line) => `  ${line}`)];
}

export function explain(object: string, flags: QueryFlags<'text' | 'json'>): Promise<void> {
  const [, kind, name] = /^([^/]+)\/([^/]+)$/.exec(object.trim()) ?? [];
  if (!kind || !name) throw new Error('expected KIND/NAME, such as job/migrate; give the namespace with --namespace');
  checkPeriod(flags);
  return queryStore(flags, async (source, fromPods) => {
    const { since, until, user, namespace, webhook, dryRuns } = flags;
    const story = await storyOf(source, {
      since,
      until,
      user,
      namespace,
      webhook,
      dryRuns,
      kind: [kind],
      name: [name],
    });
    if (flags.output === 'json') await print(`${printable(JSON.stringify(story))}\n`);
    else await print(story.writes.map((write) => `${linesOf(write).join('\n')}\n`).join('\n'));
    story.caveats.forEach(remark);
    const continuity = await source.continuity(flags);
    if (continuity.covers) reportCoverage(continuity, flags, fromPods);
    if (!story.writes.length) throw new Error(`the source holds no write to ${kind}/${name} that matches`);
  });
}
