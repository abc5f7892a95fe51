import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Api } from '../cluster/api.ts';
import { isToken, type Tokens, tokenMatcher, tokensFromData, tokensToData } from '../pki/tokens.ts';
import { TOKEN_SECRET } from './installation.ts';
import { type SharedSecret, sharedSecret } from './shared-secret.ts';

/** However many wrong tokens arrive, they cost the API server one read in this time. */
const REREAD_PAUSE_MS = 200;
const REREAD_TIMEOUT_MS = 1500;

export interface SharedToken extends SharedSecret<Tokens> {
  accepts(token: string | undefined): boolean | Promise<boolean>;
  /** Reads the Secret, starting after this call. Resolves to false if the API server did not answer. */
  reread(): Promise<boolean>;
}

/** `onCutOff` is called when a token is unknown and the Secret cannot be read, so it may well be the right one. */
export function sharedToken(api: Api, namespace: string, log: Logger, onCutOff: () => void): SharedToken {
  let matches: (token: string) => boolean = () => false;
  let nextRead: Promise<boolean> | undefined;
  const secret = sharedSecret(api, {
    namespace,
    name: TOKEN_SECRET,
    fromData: tokensFromData,
    toData: tokensToData,
    onChange(tokens) {
      matches = tokenMatcher(tokens);
    },
    log,
  });

  function reread(): Promise<boolean> {
    nextRead ??= sleep(REREAD_PAUSE_MS).then(() => {
      nextRead = undefined;
      return secret.refresh(REREAD_TIMEOUT_MS).then(
        () => true,
        () => false,
      );
    });
    return nextRead;
  }

  // The API server can learn a new token before our watch does. Only a read that starts after the call can tell.
  async function matchesAfterReading(token: string): Promise<boolean> {
    const wasRead = await reread();
    if (matches(token)) return true;
    if (!wasRead) onCutOff();
    return false;
  }

  return {
    ...secret,
    reread,
    accepts: (token) => token !== undefined && (matches(token) || (isToken(token) && matchesAfterReading(token))),
  };
}
