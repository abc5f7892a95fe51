// Loaded only for `--kubeconfig`, since the cluster client takes longer to load than a check takes to run.

import { connect } from '../../cluster/api.ts';
import { discover } from '../../cluster/discovery.ts';
import { credentialsFromFiles } from '../../cluster/kubeconfig.ts';
import { snapshotSource } from '../../cluster/snapshot-source.ts';
import type { ClusterSource } from '../../cluster/state.ts';
import type { GroupKind, Resource } from '../../kube/kinds.ts';
import { remark } from '../output/terminal.ts';
import type { CheckFlags, WebhookSetup } from './flags.ts';
import { installedSetup } from './installed.ts';

export interface LiveCluster {
  source: ClusterSource;
  setup: WebhookSetup;
  /** That of the kubeconfig's context. */
  namespace: string | undefined;
  discover(kind: GroupKind): Promise<Resource | undefined>;
  close(): void;
}

export async function liveCluster(kubeconfig: string, flags: CheckFlags): Promise<LiveCluster> {
  const { context, clusterVersion } = flags;
  const credentials = credentialsFromFiles([kubeconfig], context, process.env);
  const api = connect(credentials);
  const named = new Set<string>();
  const source = await snapshotSource(api, {
    version: clusterVersion,
    reviewAccess: true,
    onForbidden(resource, consequence) {
      if (!named.has(resource)) remark(`You may not read ${resource}, so ${consequence}.`);
      named.add(resource);
    },
  });
  return {
    source,
    setup: await installedSetup(api, flags),
    namespace: credentials.namespace,
    discover: (kind) => discover(api, kind),
    close: api.close,
  };
}
