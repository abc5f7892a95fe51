import type { AuditEntry } from '../query/entry.ts';

interface Head {
  log: AsyncIterator<AuditEntry[]>;
  entries: AuditEntry[];
}

function byTime({ record: a }: AuditEntry, { record: b }: AuditEntry): number {
  return a.time < b.time ? -1 : Number(a.time > b.time);
}

/** Says false at the end of the log. */
async function refill(head: Head): Promise<boolean> {
  while (!head.entries.length) {
    const { done, value } = await head.log.next();
    if (done) return false;
    head.entries = value.toSorted(byTime);
  }
  return true;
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
