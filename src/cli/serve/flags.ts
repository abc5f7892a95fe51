import type { ClusterVersion } from '../../kube/version.ts';
import type { Address } from '../../server/listener.ts';
import type { RetentionFlags } from '../audit/retention-option.ts';
import type { ClusterFlags } from '../flags.ts';

export interface ServeFlags extends ClusterFlags, RetentionFlags {
  listen: Address;
  healthListen: Address;
  namespace?: string;
  url?: string;
  tlsDir?: string;
  clientCa?: string;
  /** In seconds, as are the next two. */
  rotationOverlap: number;
  shutdownDelay: number;
  maxConnectionAge: number;
  failClosed?: boolean;
  clusterVersion?: ClusterVersion;
  objects?: string[];
  config?: string;
  auditFile?: string;
  auditStore?: string;
}
