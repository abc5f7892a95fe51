import type { Logger } from 'pino';
import type { Api } from '../cluster/api.ts';

/** The Date header counts whole seconds, and a response takes time to arrive. */
const TOLERANCE_MS = 20_000;

export interface ClusterClock {
  /** Our own time, unless it is far from the API server's. */
  now(): Date;
  /** Our clock minus the API server's. */
  skewSeconds(): number;
}

/** The API server is the one that checks our certificates, so its time decides when they are due. */
export function clusterClock(api: Api, log: Logger): ClusterClock {
  let isWrong = false;
  return {
    now() {
      const own = Date.now();
      const server = api.serverTime() ?? own;
      const wasWrong = isWrong;
      isWrong = Math.abs(own - server) > TOLERANCE_MS;
      if (isWrong && !wasWrong) {
        log.warn(
          { skewSeconds: Math.round((own - server) / 1000) },
          "this machine's clock is wrong; using the API server's",
        );
      }
      return new Date(isWrong ? server : own);
    },
    skewSeconds: () => Math.round((Date.now() - (api.serverTime() ?? Date.now())) / 1000),
  };
}
