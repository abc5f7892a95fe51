import type { RetentionFlags } from '../cli/audit/retention-option.ts';
import type { ClusterFlags } from '../cli/flags.ts';
import type { ClusterVersion } from '../kube/version.ts';
import type { Address } from './listener.ts';

export interface ServeOptions extends ClusterFlags, RetentionFlags {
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
