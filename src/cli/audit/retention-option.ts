import { InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../../audit/query/time.ts';

/** Only days and weeks: someone who writes `6m` means months, and would lose all but six minutes. */
function parseRetention(text: string): number {
  if (text === '' || text === 'forever') return 0;
  const duration = /^\d+[dw]$/.test(text) && parseDuration(text);
  if (!duration) throw new InvalidArgumentError('Expected days or weeks, such as 90d or 52w, or forever.');
  return duration;
}

export function retentionOption(): Option {
  return new Option('--audit-retention <age>', 'remove older records from the store, such as 90d (default: forever)')
    .env('USHER_AUDIT_RETENTION')
    .argParser(parseRetention);
}
