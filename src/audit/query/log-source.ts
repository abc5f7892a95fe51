import type { Logs } from '../read/log.ts';
import { type EventRecord, isEvent } from '../record.ts';
import { type Continuity, continuityOf } from './continuity.ts';
import { type AuditEntry, isCall } from './entry.ts';
import { entryMatcher } from './facet.ts';
import type { Filter } from './filter.ts';
import { addRange, type SeqRange } from './seq-ranges.ts';
import { settingsChanges } from './settings-history.ts';
import type { AuditSource } from './source.ts';
import { createTally } from './tally.ts';
import { reaching } from './time.ts';

const MAX_FOUND = 10;

/** Answers in one pass, with memory for gaps and events but not for calls. A record that comes twice counts once. */
export function logSource(batches: AsyncIterable<AuditEntry[]>, alive?: Logs['alive']): AuditSource {
  const ranges = new Map<string, SeqRange[]>();
  const events: EventRecord[] = [];
  /** A clock can step back, so the latest record need not end its range. */
  let latest = 0;

  function isNew({ record }: AuditEntry): boolean {
    const { instance, seq } = record;
    const time = Date.parse(record.time);
    latest = Math.max(latest, time);
    if (!ranges.has(instance)) ranges.set(instance, []);
    const added = addRange(ranges.get(instance) as SeqRange[], {
      first: seq,
      last: seq,
      firstTime: time,
      lastTime: time,
    });
    if (added && isEvent(record)) events.push(record);
    return added;
  }

  async function* matching(matches: (entry: AuditEntry) => boolean): AsyncGenerator<AuditEntry[]> {
    for await (const batch of batches) {
      const found = batch.filter((entry) => isNew(entry) && matches(entry));
      if (found.length) yield found;
    }
  }

  async function continuity(filter: Filter): Promise<Continuity> {
    const found = continuityOf({ ranges, events, alive }, filter);
    return { ...found, covers: reaching(found.covers, latest) };
  }

  return {
    entries: (filter) => matching(entryMatcher(filter)),
    async find(idStart) {
      const found: AuditEntry[] = [];
      for await (const batch of matching(({ record }) => record.id.startsWith(idStart))) {
        if (found.push(...batch.slice(0, MAX_FOUND)) >= MAX_FOUND) break;
      }
      return found;
    },
    async stats(filter) {
      const tally = createTally(filter);
      for await (const batch of matching(entryMatcher(filter))) {
        for (const { record } of batch) if (isCall(record)) tally.add(record, 1);
      }
      return { ...(await continuity(filter)), counts: tally.counts(), settings: settingsChanges(events, filter) };
    },
    continuity,
    reconcile: async () => undefined,
    close: async () => undefined,
  };
}
