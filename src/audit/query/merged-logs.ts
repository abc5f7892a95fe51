import type { LogBatch, Logs } from '../read/log.ts';
import { mergeByTime, oldestFirst } from '../read/merge.ts';
import type { AuditEntry } from './entry.ts';
import { logSource } from './log-source.ts';
import type { AuditSource } from './source.ts';

async function* entriesOf(log: AsyncIterable<LogBatch>): AsyncGenerator<AuditEntry[]> {
  for await (const { entries } of log) yield entries;
}

/** What the logs hold now, in order of time. */
export function mergedEntries(logs: Logs): AsyncIterable<AuditEntry[]> {
  return mergeByTime(
    logs.present.map((log, index) =>
      oldestFirst(entriesOf(log), () => Object.assign(logs.readings[index] ?? {}, { newestFirst: true })),
    ),
  );
}

/** Several logs as one source, in order of time. `onRead` is called at their present end, before they are followed. */
export function mergedLogs(logs: Logs, onRead: () => Promise<void>): AuditSource {
  async function* batches(): AsyncGenerator<AuditEntry[]> {
    yield* mergedEntries(logs);
    await onRead();
    if (logs.follow) yield* entriesOf(logs.follow());
  }
  return logSource(batches(), logs.alive);
}
