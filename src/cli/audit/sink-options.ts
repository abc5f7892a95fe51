import { type Command, Option } from 'commander';
import { parseLocation } from '../../audit/store/location.ts';
import { parseUrl, secondsOption } from '../server-options.ts';
import { retentionOption } from './retention-option.ts';

/** Its errors are not commander's kind, which would quote the URL with its password. */
export function storeOption(flags: string, description: string): Option {
  return new Option(flags, description)
    .env('USHER_AUDIT_STORE')
    .argParser((text) => text && parseLocation(text, process.env));
}

/** Where `usher serve` sends its records, besides stdout. */
export function withSinkOptions(command: Command): Command {
  return command
    .option('--audit-file <file>', 'also append audit records to this file')
    .option('--audit-service <url>', 'also send them to usher audit serve at this URL', parseUrl)
    .option('--audit-service-keys <dir>', "that service's --keys-dir (default: its Secret in the cluster)")
    .addOption(storeOption('--audit-store <url>', 'also keep them in an SQLite file or a postgres:// database'))
    .addOption(retentionOption())
    .addOption(secondsOption('--audit-wait', 'how long to wait at shutdown for records to be taken', 3, 1));
}
