import { isIP } from 'node:net';
import { Command, InvalidArgumentError } from 'commander';
import { isDnsSubdomain } from '../../kube/metadata.ts';
import { DAY_MS, issueServingPair, LEAF_LIFETIME_MS } from '../../pki/issue.ts';
import { existingTlsFiles, LOCAL_HOSTS, writeTlsDir } from '../../pki/tls-dir.ts';
import { repeatable } from '../flags.ts';

const MAX_DAYS = 3650;

interface Flags {
  host?: string[];
  days: number;
  force?: boolean;
}

function parseHost(value: string, earlier?: string[]): string[] {
  const host = value.toLowerCase();
  if (!isIP(host) && !isDnsSubdomain(host.replace(/^\*\./, ''))) {
    throw new InvalidArgumentError('Expected one DNS name or IP address, with no scheme or port.');
  }
  return repeatable(host, earlier);
}

function parseDays(value: string): number {
  const days = Number(value);
  if (!Number.isInteger(days) || days < 1 || days > MAX_DAYS) {
    throw new InvalidArgumentError(`Expected a whole number from 1 to ${MAX_DAYS}.`);
  }
  return days;
}

async function writeCerts(dir: string, { host, days, force }: Flags): Promise<void> {
  const existing = existingTlsFiles(dir);
  if (existing.length && !force)
    throw new Error(`${dir} already holds ${existing.join(', ')}; pass --force to replace them`);
  const hosts = host ?? LOCAL_HOSTS;
  await writeTlsDir(dir, await issueServingPair(hosts, days * DAY_MS));
  process.stdout.write(
    `Wrote ca.crt, tls.crt and tls.key to ${dir}, for ${hosts.join(', ')}, valid for ${days} days.\n`,
  );
}

export const command: Command = new Command('certs')
  .description('write a CA certificate and a serving pair to a folder')
  .argument('[dir]', 'where to write them', 'certs')
  .option(
    '--host <name>',
    `a DNS name or IP address to serve, repeatable (default: ${LOCAL_HOSTS.join(', ')})`,
    parseHost,
  )
  .option('--days <n>', 'how long they are valid', parseDays, LEAF_LIFETIME_MS / DAY_MS)
  .option('--force', 'replace files that are already there')
  .addHelpText('after', '\nExamples:\n  usher certs\n  usher certs tls --host kube-usher.kube-usher.svc --days 90')
  .action(writeCerts);
