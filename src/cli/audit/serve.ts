import { type KeyExchange, keysInFolder, keysInSecrets } from '../../audit/service/keys.ts';
import type { StoreLocation } from '../../audit/store/location.ts';
import { podNamespace } from '../../cluster/pod.ts';
import { NAME } from '../../controller/installation.ts';
import { startAuditService } from '../../server/audit-service.ts';
import type { Address } from '../../server/listener.ts';
import { openCluster } from '../cluster-access.ts';
import type { ClusterFlags } from '../flags.ts';
import { createLog } from '../log.ts';

/** A store that hangs has nothing to finish that its senders would not send again. */
const MAX_STOP_MS = 8000;

export interface AuditServeFlags extends ClusterFlags {
  store?: StoreLocation;
  auditRetention?: number;
  listen: Address;
  healthListen: Address;
  namespace?: string;
  keysDir?: string;
}

/** KUBECONFIG is never read: a start must not replace the keys of whichever cluster the shell points at. */
function exchangeOf(flags: AuditServeFlags): KeyExchange {
  if (flags.keysDir) return keysInFolder(flags.keysDir);
  if (!flags.kubeconfig && !podNamespace()) throw new Error('outside a pod, pass --keys-dir or --kubeconfig');
  return keysInSecrets(openCluster(flags), flags.namespace ?? podNamespace() ?? NAME);
}

export async function serve(flags: AuditServeFlags): Promise<void> {
  const { store: location, auditRetention: retentionMs, listen, healthListen } = flags;
  if (!location) throw new Error('name the store, with --store or USHER_AUDIT_STORE');
  const exchange = exchangeOf(flags);
  const started = startAuditService({ location, retentionMs, listen, healthListen, exchange, log: createLog() });
  // The first process of a container ignores any signal that it has no handler for.
  const signalled = new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
  const [stop] = await Promise.all([started, signalled.then(() => setTimeout(() => process.exit(), MAX_STOP_MS))]);
  await stop();
  process.exit();
}
