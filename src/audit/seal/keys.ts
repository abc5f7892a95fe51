// The Ed25519 keys that sign the trail.

import { createPrivateKey, createPublicKey, generateKeyPairSync, hash, type KeyObject } from 'node:crypto';

export interface SigningKey {
  id: string;
  privateKey: KeyObject;
  /** In PEM. */
  publicKey: string;
}

/** Names a public key in records: the start of the SHA-256 of its DER form. */
export function keyId(publicKey: KeyObject): string {
  return hash('sha256', publicKey.export({ type: 'spki', format: 'der' })).slice(0, 16);
}

function readKey(read: (pem: string) => KeyObject, pem: string, expected: string): KeyObject {
  let key: KeyObject;
  try {
    key = read(pem);
  } catch {
    throw new Error(`expected ${expected} in PEM`);
  }
  if (key.asymmetricKeyType !== 'ed25519') throw new Error(`expected an Ed25519 key, not ${key.asymmetricKeyType}`);
  return key;
}

/** Given a private key, returns its public half. */
export function parsePublicKey(pem: string): KeyObject {
  return readKey(createPublicKey, pem, 'a public key');
}

export function publicPem(publicKey: KeyObject): string {
  return publicKey.export({ type: 'spki', format: 'pem' }).toString();
}

export function parseSigningKey(pem: string): SigningKey {
  const privateKey = readKey((key) => createPrivateKey({ key, passphrase: '' }), pem, 'an unencrypted private key');
  const publicKey = createPublicKey(privateKey);
  return { id: keyId(publicKey), privateKey, publicKey: publicPem(publicKey) };
}

export function generateSigningPem(): string {
  return generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
}
