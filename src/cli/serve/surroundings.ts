import type { Logger } from 'pino';
import type { ClusterFacts } from '../../kube/facts.ts';
import type { Pair } from '../../pki/issue.ts';
import type { Address } from '../../server/listener.ts';
import type { Metrics } from '../../server/metrics.ts';
import type { ServeFlags } from './flags.ts';
import type { LiveSettings } from './live-settings.ts';

export interface Parts {
  flags: ServeFlags;
  settings: LiveSettings;
  metrics: Metrics;
  log: Logger;
}

/** What differs between a webhook that stands alone and one that serves a cluster. */
export interface Surroundings {
  facts: ClusterFacts;
  pair: Pair;
  acceptsToken(token: string | undefined): boolean;
  /** Called once TLS is served. */
  announce(address: Address): Promise<void>;
}
