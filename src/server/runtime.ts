import type { Logger } from 'pino';
import type { Signer } from '../audit/seal/chain.ts';
import type { Api } from '../cluster/api.ts';
import type { ClusterState } from '../kube/cluster-state.ts';
import type { ServingPair } from '../pki/issue.ts';
import type { PolicySet } from '../policy/compile.ts';
import type { Address } from './listener.ts';
import type { Metrics } from './metrics.ts';
import type { ServeOptions } from './options.ts';
import type { Live } from './reload.ts';

export interface RuntimeInputs {
  flags: ServeOptions;
  policies: Live<PolicySet>;
  metrics: Metrics;
  log: Logger;
  env: NodeJS.ProcessEnv;
}

/** What differs between a webhook that stands alone and one that serves a cluster. */
export interface Runtime {
  cluster: ClusterState;
  /** Where its Secrets are. Absent without a cluster. */
  secrets?: { api: Api; namespace: string };
  pair: Live<ServingPair>;
  acceptsToken(token: string | undefined): boolean | Promise<boolean>;
  /** Absent when the trail is not sealed. */
  signer?: Signer;
  /** The time for records. Default: this machine's. */
  now?(): Date;
  /** True while this replica cannot answer the API server, so that the Service should leave it out. */
  isCutOff?(): boolean;
  /** Called when a caller refuses our certificate. */
  onDistrusted?(): void;
  /** Called once TLS is served. */
  start(address: Address, onRegistration: (problem: string | undefined) => void): Promise<void>;
  /** Called when shutdown begins, while requests are still answered. */
  stop?(): void;
}
