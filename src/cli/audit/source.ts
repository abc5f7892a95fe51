import { logSource } from '../../audit/query/log-source.ts';
import type { Entry, Source } from '../../audit/query/source.ts';
import type { Found } from '../../audit/read/log.ts';
import { mergeByTime } from '../../audit/read/merge.ts';
import { parseLocation, type StoreLocation } from '../../audit/store/location.ts';
import { openLogs, reportReadings } from './logs.ts';
import type { SourceFlags } from './options.ts';

/** The environment names a store only for a command that names no other source. */
export function storeOf({
  store,
  file,
  kubeconfig,
  context,
  webhookNamespace,
  follow,
}: SourceFlags): StoreLocation | undefined {
  const namesLogs = file || kubeconfig || context || webhookNamespace || follow;
  const text = store ?? (namesLogs ? undefined : process.env.USHER_AUDIT_STORE || undefined);
  return text === undefined ? undefined : parseLocation(text);
}

async function* entriesOf(log: AsyncIterable<Found>): AsyncGenerator<Entry[]> {
  for await (const { entries } of log) yield entries;
}

/** Runs a query on the source that the flags name. `caughtUp` is called before the logs are followed. */
export async function querySource(
  flags: SourceFlags,
  query: (source: Source, fromPods: boolean) => Promise<void>,
  caughtUp?: (source: Source) => Promise<void>,
): Promise<void> {
  const location = storeOf(flags);
  if (location) {
    const { storeSource } = await import('../../audit/store/store-source.ts');
    const { openDatabase } = await import('../../audit/store/database.ts');
    const store = storeSource(await openDatabase(location, 'read'));
    return query(store, false).finally(store.close);
  }
  const logs = await openLogs(flags);
  async function* batches(): AsyncGenerator<Entry[]> {
    yield* mergeByTime(logs.present.map(entriesOf));
    reportReadings(logs.readings, false);
    if (!logs.follow) return;
    await caughtUp?.(source);
    yield* entriesOf(logs.follow());
  }
  const source = logSource(batches(), logs.alive);
  return query(source, !flags.file);
}
