import type { Logger } from 'pino';
import type { ClusterFacts } from '../../kube/facts.ts';
import type { ServingPair } from '../../pki/issue.ts';
import type { Address } from '../../server/listener.ts';
import type { Metrics } from '../../server/metrics.ts';
import type { Live } from '../../server/reload.ts';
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
  pair: Live<ServingPair>;
  acceptsToken(token: string | undefined): boolean | Promise<boolean>;
  /** Called once TLS is served. */
  announce(address: Address): Promise<void>;
  /** Called when shutdown begins, while requests are still answered. */
  retire?(): void;
}
