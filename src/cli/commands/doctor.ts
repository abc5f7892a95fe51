import { Command } from 'commander';
import { runChecks } from '../../doctor/checks.ts';
import type { Diagnosis } from '../../doctor/diagnosis.ts';
import { type DoctorOptions, readInstalled } from '../../doctor/installed.ts';
import { printable } from '../../kube/format.ts';
import { redactTokens } from '../../pki/tokens.ts';
import { openCluster } from '../cluster-access.ts';
import { ExitCode } from '../exit-codes.ts';
import { type ClusterFlags, contextOption, kubeconfigOption, parseNamespace, repeatable } from '../flags.ts';
import { paint, print } from '../output/terminal.ts';

const COLOURS = { ok: 'green', note: 'cyan', warn: 'yellow', fail: 'red' } as const;

function describe(name: string, diagnosis: Diagnosis): string {
  const safe = (text: string): string => printable(redactTokens(text));
  const line = `${paint(COLOURS[diagnosis.status], diagnosis.status.padEnd(4))}  ${name.padEnd(12)}  ${safe(diagnosis.text)}\n`;
  return diagnosis.status === 'ok' ? line : `${line}${' '.repeat(20)}remedy: ${safe(diagnosis.remedy)}\n`;
}

async function doctor(flags: DoctorOptions & ClusterFlags): Promise<void> {
  const installed = await readInstalled(openCluster(flags), flags);
  for await (const [name, diagnosis] of runChecks(installed, flags.probeNamespace)) {
    if (diagnosis.status === 'fail') process.exitCode = ExitCode.findings;
    await print(describe(name, diagnosis));
  }
}

export const command: Command = new Command('doctor')
  .description('check that an installation works, and say what to do if not; exits 1 on a failure')
  .addOption(kubeconfigOption())
  .addOption(contextOption())
  .option('--namespace <name>', 'where it is installed (default: where its registration points)', parseNamespace)
  .option('--probe-namespace <name>', 'where to send the dry-run Job', parseNamespace, 'default')
  .option('--config <file>', 'for a webhook outside the cluster: its settings')
  .option('--policies <path>', 'for a webhook outside the cluster: its policies, repeatable', repeatable)
  .option('--fail-closed', 'for a webhook outside the cluster: it runs with --fail-closed')
  .addHelpText('after', '\nExamples:\n  usher doctor\n  usher doctor --context staging --probe-namespace shop')
  .action(doctor);
