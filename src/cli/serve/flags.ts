import type { ClusterVersion } from '../../kube/version.ts';
import type { Address } from '../../server/listener.ts';
import type { ClusterFlags } from '../flags.ts';

export interface ServeFlags extends ClusterFlags {
  listen: Address;
  healthListen: Address;
  namespace?: string;
  url?: string;
  tlsDir?: string;
  failClosed?: boolean;
  clusterVersion?: ClusterVersion;
  objects?: string[];
  config?: string;
  auditFile?: string;
  auditStore?: string;
}
