// An object's story: the API server's log says who wrote it and which webhooks changed it, and our records say why.

import type { AuditEntry } from '../query/entry.ts';
import type { Filter } from '../query/filter.ts';
import { counted, numeral } from '../query/format.ts';
import { type Period, periodText } from '../query/time.ts';
import type { ApiRequest } from '../read/api-event.ts';
import type { AdmissionRecord } from '../record.ts';
import { SKEW_MS } from '../store/reconcile.ts';
import type { StoreSource } from '../store/store-source.ts';

/** A busy object, such as a Node, has a write every few seconds. */
const MAX_WRITES = 500;

/** One write. It has a request, or records, or both. */
export interface StoryWrite {
  time: string;
  /** Absent if the API server's log of it has not been imported. */
  request?: ApiRequest;
  /** Ours, oldest first. */
  records: AdmissionRecord[];
}

export interface Story {
  /** Oldest first. */
  writes: StoryWrite[];
  /** What the story may leave out, as sentences. */
  caveats: string[];
}

/** A webhook that is called again for one request makes another record, but the API server logs only the first id. */
function repeatsCall({ request }: StoryWrite, record: AdmissionRecord): boolean {
  if (!request?.recordIds.length || request.user !== record.user.username) return false;
  const time = Date.parse(record.time);
  return (
    request.namespace === record.namespace &&
    (request.name ?? record.name) === (record.name ?? request.name) &&
    Boolean(request.dryRun) === record.dryRun &&
    time >= Date.parse(request.time) - SKEW_MS &&
    time <= Date.parse(request.endTime) + SKEW_MS
  );
}

/** Both lists are oldest first. */
function joined(requests: readonly ApiRequest[], entries: readonly AuditEntry[]): StoryWrite[] {
  // A request that 0.1.0 imported is known only through its record.
  const known = [...entries.flatMap(({ request }) => request ?? []), ...requests];
  const distinct = new Map(known.map((request) => [`${request.time} ${request.auditId}`, request]));
  const writes = [...distinct.values()].map((request): StoryWrite => ({ time: request.time, request, records: [] }));
  writes.sort((a, b) => a.time.localeCompare(b.time));
  for (const record of entries.map((entry) => entry.record as AdmissionRecord)) {
    const named = writes.find(({ request }) => request?.recordIds.includes(record.id));
    const candidates = named ? [] : writes.filter((each) => repeatsCall(each, record));
    const write = named ?? candidates.findLast(({ time }) => time <= record.time) ?? candidates[0];
    if (write) write.records.push(record);
    else writes.push({ time: record.time, records: [record] });
  }
  return writes.sort((a, b) => a.time.localeCompare(b.time));
}

function logCaveats(writes: readonly StoryWrite[], apiLog: Period | undefined, filter: Filter): string[] {
  if (!apiLog)
    return ["The API server's audit log has not been imported, so these are only the writes that kube-usher recorded."];
  const requests = writes.flatMap(({ request }) => request ?? []);
  const whole = !filter.since && !filter.user && !filter.webhook && writes.length < MAX_WRITES;
  const created = requests.some(
    ({ verb, resource, code }) => (verb === 'create' || code === 201) && !resource.includes('/'),
  );
  return [
    `The API server's log covers ${periodText(apiLog)}, and holds what its audit policy asks for.`,
    whole && !created && 'The log shows no creation. With generateName, only the level RequestResponse logs the name.',
    requests.some(({ webhooks }) => webhooks?.some(({ changed, changes }) => changed && !changes)) &&
      "The API server logs a webhook's paths only at the level Request or above.",
    requests.some(({ webhooks }) => !webhooks) &&
      "Import the API server's log again to add the webhooks that 0.1.0 left out.",
    writes.some(({ request, records }) => request?.recordIds.length && !records.length) &&
      "Some writes name a record of kube-usher's that the source lacks, so their reasons are not shown.",
    requests.length > 0 &&
      'A MutatingAdmissionPolicy, a built-in admission plugin or a default leaves no trace in the log.',
  ].filter((text) => typeof text === 'string');
}

/** The latest writes to the objects that the filter names. */
export async function storyOf(source: StoreSource, filter: Filter): Promise<Story> {
  const read = async (each: Filter): Promise<StoryWrite[]> => {
    const requests = await source.writes(each, MAX_WRITES + 1);
    // One write can have a record from each of our two phases.
    const entries = await source.page(each, { order: 'desc', limit: 3 * MAX_WRITES });
    return joined(requests.toReversed(), entries.toReversed());
  };
  const all = await read(filter);
  const writes = all.slice(-MAX_WRITES);
  const withDryRuns = filter.dryRuns ? [] : await read({ ...filter, dryRuns: true });
  const hidden = withDryRuns.filter(({ request, records }) => request?.dryRun ?? records[0]?.dryRun).length;
  const caveats = [
    all.length > MAX_WRITES && `Only the last ${numeral(MAX_WRITES)} writes are shown; --until reaches earlier ones.`,
    hidden > 0 && `Hid ${counted(hidden, 'dry run')}; --dry-runs shows them.`,
    ...logCaveats(writes, await source.apiLogPeriod(), filter),
  ];
  return { writes, caveats: caveats.filter((text) => typeof text === 'string') };
}
