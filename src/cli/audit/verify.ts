import { checkPeriod } from '../../audit/query/filter.ts';
import { mergedEntries } from '../../audit/query/merged-logs.ts';
import { formatKeyring } from '../../audit/seal/keyring.ts';
import { storedTrail } from '../../audit/seal/stored.ts';
import type { Verification } from '../../audit/seal/verification.ts';
import { verifyTrail } from '../../audit/seal/verify.ts';
import { KEYRING_SECRET } from '../../controller/installation.ts';
import { printable } from '../../kube/format.ts';
import { ExitCode } from '../exit-codes.ts';
import { paint, print } from '../output/terminal.ts';
import { clusterKeyring, type KeyFlags, keyringOf } from './keyring.ts';
import { openLogs, reportReadings } from './logs.ts';
import type { QueryFlags, SourceFlags } from './options.ts';
import { openStore } from './source.ts';

const MAX_SHOWN = 50;
const COLOURS = { yes: 'green', no: 'red', unproven: 'yellow' } as const;

type VerifyFlags = QueryFlags<'text' | 'json'> & KeyFlags & { auditRetention?: number };

async function verification(flags: VerifyFlags): Promise<Verification> {
  const { since, until, auditRetention: retentionMs } = flags;
  const options = { keyring: await keyringOf(flags), since, until, retentionMs };
  const store = await openStore(flags);
  if (store) return verifyTrail(storedTrail(store.source), options).finally(store.source.close);
  const logs = await openLogs(flags);
  const result = await verifyTrail({ batches: mergedEntries(logs) }, { ...options, alive: logs.alive });
  reportReadings(logs.readings, false);
  return result;
}

/** An old fault stays in the trail for good, so say how to ask about the time after it. */
function advice({ covers, findings }: Verification): string[] {
  const ends = findings.filter(({ state }) => state !== 'note').map(({ to }) => (to ? Date.parse(to) : Infinity));
  const after = ends.reduce((latest, end) => Math.max(latest, end + 1), 0);
  if (!after || !covers || after > Date.parse(covers.last)) return [];
  return ['', `To verify the time after these, add --since ${new Date(after).toISOString()}`];
}

function asText(result: Verification): string {
  const { answer, sentence, findings } = result;
  const lines = findings
    .slice(0, MAX_SHOWN)
    .map(({ state, message }) => `${state.replace('-', ' ').padEnd(12)}${printable(message)}`);
  if (findings.length > MAX_SHOWN) lines.push(`and ${findings.length - MAX_SHOWN} more; --output json lists them all`);
  return [paint(COLOURS[answer], sentence), ...(lines.length ? ['', ...lines] : []), ...advice(result)].join('\n');
}

export async function verify(flags: VerifyFlags): Promise<void> {
  checkPeriod(flags);
  const result = await verification(flags);
  // A log that could not be read has set the exit code already, and a yes would speak only of its first part.
  if (process.exitCode && result.answer === 'yes')
    throw new Error('not all of the source could be read, so it is not verified');
  if (result.answer !== 'yes') process.exitCode ||= ExitCode.findings;
  await print(`${flags.output === 'json' ? JSON.stringify(result, null, 2) : asText(result)}\n`);
}

export async function printKey(flags: SourceFlags): Promise<void> {
  const keyring = await clusterKeyring(flags);
  if (!keyring) {
    throw new Error(
      `the Secret ${KEYRING_SECRET} is missing or empty: no replica that seals has run in that namespace; name another with --webhook-namespace`,
    );
  }
  await print(formatKeyring(keyring));
}
