// The trail's signing key and its keyring, each in a Secret, so that an auditor can be allowed to read only the second.

import type { Logger } from 'pino';
import type { Signer } from '../audit/seal/chain.ts';
import {
  EMPTY_KEYRING,
  formatKeyring,
  type Keyring,
  parseKeyring,
  type RunLease,
  withKeys,
  withNewRun,
  withRenewal,
} from '../audit/seal/keyring.ts';
import { generateSigningPem, parseSigningKey, type SigningKey } from '../audit/seal/keys.ts';
import type { Api } from '../cluster/api.ts';
import type { JsonObject } from '../kube/json.ts';
import { secretData, secretsPath } from '../kube/secret.ts';
import { KEYRING_SECRET, SIGNING_KEY_SECRET } from './installation.ts';
import { retryingConflicts, sharedSecret } from './shared-secret.ts';

const KEY_FIELD = 'key.pem';
const KEYRING_FIELD = 'keyring.pem';

export interface SharedSigner extends Signer {
  /** Fills or replaces the key, publishes its public half, and renews this run's lease. */
  advance(mayCreate: boolean): Promise<void>;
  observeKeyring(secret: JsonObject): void;
}

function unlessDamaged<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch {
    return undefined;
  }
}

/** Returns undefined if the Secret is missing or empty. */
export async function readClusterKeyring(api: Api, namespace: string): Promise<Keyring | undefined> {
  const text = secretData(await api.find(`${secretsPath(namespace)}/${KEYRING_SECRET}`))[KEYRING_FIELD];
  return text ? parseKeyring(text) : undefined;
}

export function sharedSigner(api: Api, namespace: string, now: () => Date, log: Logger): SharedSigner {
  const privateKey = sharedSecret<string>(api, {
    namespace,
    name: SIGNING_KEY_SECRET,
    fromData: ({ [KEY_FIELD]: pem = '' }) => unlessDamaged(() => parseSigningKey(pem) && pem),
    toData: (pem) => ({ [KEY_FIELD]: pem }),
    log,
  });
  const keyring = sharedSecret<Keyring>(api, {
    namespace,
    name: KEYRING_SECRET,
    fromData: ({ [KEYRING_FIELD]: text = '' }) => unlessDamaged(() => parseKeyring(text)),
    toData: (value) => ({ [KEYRING_FIELD]: formatKeyring(value) }),
  });
  let published: SigningKey | undefined;
  let own: Omit<RunLease, 'seen'> | undefined;

  function key(): SigningKey {
    if (!published) throw new Error(`the Secret ${SIGNING_KEY_SECRET} has not been read yet`);
    return published;
  }

  return {
    key,
    runs: () => keyring.current().runs.map(({ instance }) => instance),
    observeKeyring: keyring.observe,
    async advance(mayCreate) {
      const pem = await privateKey.advance(
        (old, asked) => (old && asked === undefined ? old : generateSigningPem()),
        mayCreate,
      );
      const next = parseSigningKey(pem);
      const { keys } = await keyring.advance((stored = EMPTY_KEYRING) => {
        const keyed = withKeys(stored, [next.publicKey]);
        return own ? withRenewal(keyed, own, now().getTime()) : keyed;
      }, mayCreate);
      if (keys.includes(next.publicKey)) published = next;
    },
    async join(instance) {
      const started = now().getTime();
      let previous: string | undefined;
      await retryingConflicts(() =>
        keyring.advance((stored = EMPTY_KEYRING) => {
          // A write whose answer was lost is sent again, and then conflicts with itself.
          if (stored.runs.some((run) => run.instance === instance)) return stored;
          previous = stored.runs.at(-1)?.instance;
          return withNewRun(withKeys(stored, [key().publicKey]), instance, started);
        }, true),
      );
      own = { instance, started };
      return previous;
    },
  };
}
