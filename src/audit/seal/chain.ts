// The sealed form of a line. Each ends with `prev`, the hash of the line before it in its run. An event also ends
// with `signature`, made over the line without that field, which vouches for every line up to it.

import { hash, type KeyObject, sign, verify } from 'node:crypto';
import type { AuditRecord } from '../record.ts';
import type { SigningKey } from './keys.ts';

/** The longest that a record waits for a signature. */
export const SEAL_INTERVAL_MS = 5000;
/** An idle run signs this often, so a run whose last signature is much older is known to have lost its end. */
export const HEARTBEAT_MS = 60_000;

/** Where a run gets its key, and learns of other runs. */
export interface Signer {
  /** The current key. Its public half is already in the keyring. */
  key(): SigningKey;
  /** The runs in the keyring. */
  runs(): string[];
  /** Adds this run to the keyring, and returns the run that started before it. */
  join(instance: string): Promise<string | undefined>;
}

export function hashOf(line: string): string {
  return hash('sha256', line, 'base64url');
}

function withField(json: string, name: string, value: string): string {
  return `${json.slice(0, -1)},"${name}":"${value}"}`;
}

/** Returns the function that turns each of a run's records, in order, into its line. */
export function createChain(signer: Signer): (record: AuditRecord) => string {
  let prev = '';

  function signed(record: AuditRecord): string {
    const { id, privateKey } = signer.key();
    const body = JSON.stringify({ ...record, runs: signer.runs(), key: id, prev });
    return withField(body, 'signature', sign(null, Buffer.from(body), privateKey).toString('base64url'));
  }

  return (record) => {
    const line = 'event' in record ? signed(record) : withField(JSON.stringify(record), 'prev', prev);
    prev = hashOf(line);
    return line;
  };
}

/** False if the line's fields are not where `createChain` puts them, as after a log pipeline has sorted or added to them. */
export function hasSealedForm(line: string, record: AuditRecord): boolean {
  const end = 'event' in record ? `,"signature":"${record.signature}"}` : `,"prev":"${record.prev}"}`;
  return line.startsWith('{"v":1,"id":"') && line.endsWith(end);
}

export function isSignedBy(line: string, signature: string, publicKey: KeyObject): boolean {
  const body = `${line.slice(0, line.lastIndexOf(',"signature":"'))}}`;
  const bytes = Buffer.from(signature, 'base64url');
  // Several spellings decode to the same bytes, and only one is the line as it was written.
  return bytes.toString('base64url') === signature && verify(null, Buffer.from(body), publicKey, bytes);
}
