// Loaded only for `--kubeconfig`, since the cluster client takes longer to load than a check takes to run.

import type { LiveCluster } from '../../check/cluster-state.ts';
import { connect } from '../../cluster/api.ts';
import { credentialsFromFiles } from '../../cluster/kubeconfig.ts';
import { snapshotFacts } from '../../cluster/snapshot-facts.ts';
import { remark } from '../output/terminal.ts';
import type { CheckFlags } from './flags.ts';

export async function liveCluster(kubeconfig: string, { context, clusterVersion }: CheckFlags): Promise<LiveCluster> {
  const credentials = credentialsFromFiles([kubeconfig], context);
  const api = connect(credentials);
  const named = new Set<string>();
  const facts = await snapshotFacts(api, {
    version: clusterVersion,
    reviewAccess: true,
    onForbidden(resource, consequence) {
      if (!named.has(resource)) remark(`You may not read ${resource}, so ${consequence}.`);
      named.add(resource);
    },
  });
  return { facts, namespace: credentials.getContextObject(credentials.currentContext)?.namespace, close: api.close };
}
