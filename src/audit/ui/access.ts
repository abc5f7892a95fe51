// Any user of this machine can reach loopback, so the data needs a key. A browser gets one in exchange for the printed
// one-time token. The key is not a cookie, since a browser would send a cookie to every other port of the host too.

import { createHash, randomBytes } from 'node:crypto';

export interface PageAccess {
  /** The one token that has not been used yet. */
  token(): string;
  /** Exchanges the current token for a key. Returns undefined for any other token. */
  redeem(token: string): string | undefined;
  admits(key: string): boolean;
}

function secret(): string {
  return randomBytes(24).toString('hex');
}

/** Secrets are compared by digest, so timing reveals nothing about them. */
function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

export function createAccess(onRedeemed: () => void): PageAccess {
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
