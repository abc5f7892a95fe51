import type { Logger } from 'pino';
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
  /** Called once TLS is served. */
  start(address: Address): Promise<void>;
  /** Called when shutdown begins, while requests are still answered. */
  stop?(): void;
}
