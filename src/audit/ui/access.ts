// Anyone on this machine can reach loopback. A printed token buys a key, once, and the key opens the data.
// It is not a cookie, since a browser would send that to every other port of the host too.

import { createHash, randomBytes } from 'node:crypto';

export interface Access {
  /** The token that works now. */
  token(): string;
  /** Gives a key, if the token is the one that works. */
  redeem(token: string): string | undefined;
  admits(key: string): boolean;
}

function secret(): string {
  return randomBytes(24).toString('hex');
}

/** Secrets are compared by digest, so the time that takes tells nothing about them. */
function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

export function createAccess(onRedeemed: () => void): Access {
  let token = secret();
  const keys = new Set<string>();
  return {
    token: () => token,
    redeem(offered) {
      if (digest(offered) !== digest(token)) return undefined;
      const key = secret();
      keys.add(digest(key));
      token = secret();
      onRedeemed();
      return key;
    },
    admits: (key) => keys.has(digest(key)),
  };
}
