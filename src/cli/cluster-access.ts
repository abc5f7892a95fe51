import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { type Api, connect } from '../cluster/api.ts';
import { credentialsFromFiles, podCredentials } from '../cluster/kubeconfig.ts';
import { podNamespace } from '../cluster/pod.ts';
import type { ClusterFlags } from './flags.ts';

/** Finds the cluster as kubectl does, except that it never falls back to `localhost:8080`. */
export function openCluster({ kubeconfig, context }: ClusterFlags): Api {
  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const candidates = listed.length ? listed : [join(homedir(), '.kube', 'config')];
  const files = kubeconfig ? [kubeconfig] : candidates.filter((file) => existsSync(file));
  if (files.length) return connect(credentialsFromFiles(files, context));
  if (process.env.KUBERNETES_SERVICE_HOST && podNamespace()) return connect(podCredentials());
  throw new Error(`no kubeconfig at ${candidates.join(', ')}; pass --kubeconfig or set KUBECONFIG`);
}
