import { Option } from 'commander';
import type { Keyring } from '../../audit/seal/keyring.ts';
import { repeatable } from '../flags.ts';
import type { SourceFlags } from './options.ts';

export interface KeyFlags extends SourceFlags {
  key?: string[];
}

export function keyOption(): Option {
  const description = "a public key or keyring to check signatures with; repeatable (default: the cluster's)";
  return new Option('--key <file>', description).argParser(repeatable);
}

/** Returns undefined if no replica has filled it. */
export async function clusterKeyring(flags: SourceFlags): Promise<Keyring | undefined> {
  const { openCluster } = await import('../cluster-access.ts');
  const { readClusterKeyring } = await import('../../controller/shared-signer.ts');
  const api = openCluster(flags);
  return readClusterKeyring(api, flags.webhookNamespace ?? 'kube-usher').finally(api.close);
}

/** The `--key` files, else the cluster's keyring if the records come from the cluster. */
export async function keyringOf(flags: KeyFlags): Promise<Keyring | undefined> {
  if (flags.key) return (await import('../../audit/seal/keyring-file.ts')).readKeyrings(flags.key);
  const namesCluster = flags.kubeconfig || flags.context || flags.webhookNamespace || flags.follow || flags.podLogs;
  const isLocal = flags.file || flags.store || (!namesCluster && process.env.USHER_AUDIT_STORE);
  return isLocal ? undefined : clusterKeyring(flags);
}
