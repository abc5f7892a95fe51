import type { Logger } from 'pino';
import type { ClusterVersion } from '../kube/version.ts';
import type { AuditSinkOptions } from './audit-sinks.ts';
import type { Address } from './listener.ts';

export interface ServeOptions extends AuditSinkOptions {
  kubeconfig?: string;
  context?: string;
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
  policies?: string[];
  auditKey?: string;
  auditKeyring?: string;
}

/** What the command passes in besides the flags. */
export interface ServeContext {
  version: string;
  log: Logger;
  env: NodeJS.ProcessEnv;
}
