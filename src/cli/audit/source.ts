import { mergedLogs } from '../../audit/query/merged-logs.ts';
import type { AuditSource } from '../../audit/query/source.ts';
import { remoteSource } from '../../audit/service/remote-source.ts';
import { parseLocation } from '../../audit/store/location.ts';
import type { StoreSource } from '../../audit/store/store-source.ts';
import { NAME } from '../../controller/installation.ts';
import { openLogs, reportReadings } from './logs.ts';
import type { SourceFlags } from './options.ts';

type NamedStore = { source: StoreSource; label: string };

async function openService(flags: SourceFlags): Promise<NamedStore | undefined> {
  const { webhookNamespace: namespace = NAME } = flags;
  const { findService } = await import('../../audit/service/proxy.ts');
  const api = (await import('../cluster-access.ts')).openCluster(flags);
  const get = await findService(api, namespace);
  if (get) return { source: remoteSource(get, api.close), label: `the audit service in ${namespace}` };
  api.close();
  return undefined;
}

/** Returns undefined if logs are to be read. The environment counts only when no flag names a source. */
export async function openStore(flags: SourceFlags): Promise<NamedStore | undefined> {
  if (flags.file || flags.podLogs || flags.follow) return undefined;
  const namesCluster = flags.kubeconfig || flags.context || flags.webhookNamespace;
  const text = flags.store ?? (namesCluster ? undefined : process.env.USHER_AUDIT_STORE || undefined);
  if (text === undefined) return openService(flags);
  const location = parseLocation(text, process.env);
  const { storeSource } = await import('../../audit/store/store-source.ts');
  const { openDatabase } = await import('../../audit/store/database.ts');
  return { source: storeSource(await openDatabase(location, 'read')), label: location.label };
}

/** Runs a query on the source that the flags name. `caughtUp` is called before the logs are followed. */
export async function querySource(
  flags: SourceFlags,
  query: (source: AuditSource, fromPods: boolean) => Promise<void>,
  caughtUp?: (source: AuditSource) => Promise<void>,
): Promise<void> {
  const store = await openStore(flags);
  if (store) return query(store.source, false).finally(store.source.close);
  const logs = await openLogs(flags);
  const source = mergedLogs(logs, async () => {
    reportReadings(logs.readings, false);
    if (logs.follow) await caughtUp?.(source);
  });
  return query(source, !flags.file);
}
