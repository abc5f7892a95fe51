import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { type Api, connect } from '../cluster/api.ts';
import type { Credentials } from '../cluster/credentials.ts';
import { credentialsFromFiles, podCredentials } from '../cluster/kubeconfig.ts';
import { podNamespace } from '../cluster/pod.ts';
import type { ClusterFlags } from './flags.ts';

/** A command may open several clients, and a credential plugin should ask for one login. */
const loaded = new Map<string, Credentials>();

/** Finds the cluster as kubectl does, except that it never falls back to `localhost:8080`. */
function findCredentials({ kubeconfig, context }: ClusterFlags): Credentials {
  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const candidates = listed.length ? listed : [join(homedir(), '.kube', 'config')];
  const files = kubeconfig ? [kubeconfig] : candidates.filter((file) => existsSync(file));
  if (files.length) return credentialsFromFiles(files, context, process.env);
  if (process.env.KUBERNETES_SERVICE_HOST && podNamespace()) return podCredentials();
  throw new Error(`no kubeconfig at ${candidates.join(', ')}; pass --kubeconfig or set KUBECONFIG`);
}

export function openCluster(flags: ClusterFlags): Api {
  const key = JSON.stringify([flags.kubeconfig, flags.context]);
  const credentials = loaded.get(key) ?? findCredentials(flags);
  loaded.set(key, credentials);
  return connect(credentials);
}
