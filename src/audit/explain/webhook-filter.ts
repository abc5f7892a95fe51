// A filter by webhook finds only our records, and only as far as the API server's log reaches. Users must hear both.

import type { Filter } from '../query/filter.ts';
import { patternMatcher } from '../query/patterns.ts';
import { periodText } from '../query/time.ts';
import type { StoreSource } from '../store/store-source.ts';

const WRITES_SAMPLED = 1000;

export async function requireApiLog(source: StoreSource): Promise<void> {
  // 0.1.0 noted the period of a log, but kept no webhooks.
  if ((await source.writes({ dryRuns: true }, 1)).length) return;
  throw new Error(
    "only the API server's audit log says which webhook changed a write; import it, or add it with --file",
  );
}

export async function webhookRemarks(source: StoreSource, filter: Filter): Promise<string[]> {
  const [period, { webhook: known }] = [await source.apiLogPeriod(), await source.catalog()];
  const remarks = period ? [`the API server's log covers ${periodText(period)}`] : [];
  for (const name of filter.webhook ?? []) {
    if (!known.some(patternMatcher([name])))
      remarks.push(`no write in it was changed by ${name}; webhooks that changed any: ${known.join(', ') || 'none'}`);
  }
  const unrecorded = (await source.writes(filter, WRITES_SAMPLED)).filter(({ recordIds }) => !recordIds.length);
  const resources = [...new Set(unrecorded.map(({ resource }) => resource.split('/')[0]))].sort();
  if (resources.length) {
    const command = `usher audit explain '${resources[0]}/*' --webhook NAME`;
    remarks.push(`it also has such writes that kube-usher did not record, to ${resources.join(', ')}; try ${command}`);
  }
  return remarks;
}
