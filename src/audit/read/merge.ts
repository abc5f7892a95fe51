import type { AuditEntry } from '../query/entry.ts';

/** To turn a log round, all its records must be in memory. */
const MAX_REVERSED = 20_000;

interface Head {
  log: AsyncIterator<AuditEntry[]>;
  entries: AuditEntry[];
}

function byTime({ record: a }: AuditEntry, { record: b }: AuditEntry): number {
  return a.time < b.time ? -1 : Number(a.time > b.time);
}

function runsBackwards(entries: readonly AuditEntry[]): boolean {
  const steps = entries.slice(1).map((entry, index) => byTime(entry, entries[index] as AuditEntry));
  return steps.includes(-1) && !steps.includes(1);
}

/** Returns false at the end of the log. */
async function refill(head: Head): Promise<boolean> {
  while (!head.entries.length) {
    const { done, value } = await head.log.next();
    if (done) return false;
    head.entries = value.toSorted(byTime);
  }
  return true;
}

/** Turns round a log that starts with its newest record, as those of gcloud and logcli do. */
export async function* oldestFirst(
  log: AsyncIterable<AuditEntry[]>,
  onTooLong: () => void,
): AsyncGenerator<AuditEntry[]> {
  let held: AuditEntry[] | undefined = [];
  for await (const batch of log) {
    if (!held) {
      yield batch;
      continue;
    }
    const backwards: boolean = held.length > 0 || runsBackwards(batch);
    held.push(...batch);
    if (!held.length || (backwards && held.length <= MAX_REVERSED)) continue;
    if (backwards) onTooLong();
    yield held;
    held = undefined;
  }
  if (held) yield held.reverse().sort(byTime);
}

/** Interleaves logs that are each in order of time, holding one batch of each. */
export async function* mergeByTime(logs: readonly AsyncIterable<AuditEntry[]>[]): AsyncGenerator<AuditEntry[]> {
  if (logs.length === 1 && logs[0]) return yield* logs[0];
  let heads: Head[] = logs.map((log) => ({ log: log[Symbol.asyncIterator](), entries: [] }));
  try {
    while (heads.length) {
      const more = await Promise.all(heads.map(refill));
      heads = heads.filter((_, index) => more[index]);
      const [limit = ''] = heads.map(({ entries }) => entries.at(-1)?.record.time).sort();
      const ready = heads.flatMap(({ entries }) =>
        entries.splice(0, entries.findLastIndex(({ record }) => record.time <= limit) + 1),
      );
      yield ready.sort(byTime);
    }
  } finally {
    for (const { log } of heads) log.return?.().catch(() => undefined);
  }
}
