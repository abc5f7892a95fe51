import { Command } from 'commander';
import { hasStatus } from '../../cluster/api.ts';
import { checkAuditTrail } from '../../doctor/audit-trail.ts';
import { type Diagnosis, fail, REAPPLY, warn } from '../../doctor/diagnosis.ts';
import { type DoctorOptions, type Installed, readInstalled } from '../../doctor/installed.ts';
import { checkPath } from '../../doctor/probe.ts';
import { checkRegistration } from '../../doctor/registration.ts';
import { checkExpiry, checkToken, checkTrust } from '../../doctor/trust.ts';
import { checkCrds, checkEndpoints, checkPermissions, checkVersion } from '../../doctor/workload.ts';
import { printable } from '../../kube/format.ts';
import { redactTokens } from '../../pki/tokens.ts';
import { openCluster } from '../cluster-access.ts';
import { ExitCode } from '../exit-codes.ts';
import { type ClusterFlags, contextOption, kubeconfigOption, parseNamespace } from '../flags.ts';
import { paint, print } from '../output/terminal.ts';

const COLOURS = { ok: 'green', warn: 'yellow', fail: 'red' } as const;

type Check = (installed: Installed) => Diagnosis | Promise<Diagnosis>;

function checksFor({ url, container, configurations }: Installed, flags: DoctorOptions): Record<string, Check> {
  const basics = { version: checkVersion, registration: checkRegistration };
  if (!url && !container) return { ...basics, endpoints: checkEndpoints };
  return {
    ...basics,
    trust: checkTrust,
    expiry: checkExpiry,
    token: checkToken,
    ...(!url && {
      endpoints: checkEndpoints,
      permissions: checkPermissions,
      'audit trail': (installed) => checkAuditTrail(installed, flags.probeNamespace),
    }),
    crds: checkCrds,
    ...(configurations.length > 0 && { path: (installed) => checkPath(installed, flags.probeNamespace) }),
  };
}

async function attempt(check: Check, installed: Installed): Promise<Diagnosis> {
  try {
    return await check(installed);
  } catch (error) {
    if (hasStatus(error, 403)) return warn(`not checked: ${error.message}`, 'run doctor as someone who may');
    return fail((error as Error).message, hasStatus(error, 0) ? 'run doctor again' : REAPPLY);
  }
}

function describe(name: string, diagnosis: Diagnosis): string {
  const safe = (text: string): string => printable(redactTokens(text));
  const line = `${paint(COLOURS[diagnosis.status], diagnosis.status.padEnd(4))}  ${name.padEnd(12)}  ${safe(diagnosis.text)}\n`;
  return diagnosis.status === 'ok' ? line : `${line}${' '.repeat(20)}remedy: ${safe(diagnosis.remedy)}\n`;
}

async function doctor(flags: DoctorOptions & ClusterFlags): Promise<void> {
  const installed = await readInstalled(openCluster(flags), flags);
  for (const [name, check] of Object.entries(checksFor(installed, flags))) {
    const diagnosis = await attempt(check, installed);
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
  .option('--fail-closed', 'for a webhook outside the cluster: it runs with --fail-closed')
  .addHelpText('after', '\nExamples:\n  usher doctor\n  usher doctor --context staging --probe-namespace shop')
  .action(doctor);
