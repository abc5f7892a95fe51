// The keyring: every public key that has signed the trail, and the runs that started last. It is a PEM file with
// `Run:` lines before the keys, kept in a Secret in a cluster, and beside the private key elsewhere.

import { hostOfInstance } from '../record.ts';
import { parsePublicKey, publicPem } from './keys.ts';

/** A run renews its line this often. */
const RENEWAL_MS = 5 * 60_000;
/** A run that has not renewed its line for this long has ended. */
const LEASE_MS = 3 * RENEWAL_MS;

const PEM_BLOCK = /-----BEGIN [A-Z ]+-----[^-]+-----END [A-Z ]+-----/g;
const RUN_LINE = /^Run: (.+) started (\S+) seen (\S+)\s*$/gm;

/** Times are milliseconds since 1970. */
export interface RunLease {
  instance: string;
  started: number;
  seen: number;
}

export interface Keyring {
  /** In PEM, oldest first. */
  keys: string[];
  /** The runs that may still be running. The last is the one that started last. */
  runs: RunLease[];
}

export const EMPTY_KEYRING: Keyring = { keys: [], runs: [] };

/** Also reads a plain PEM file. Throws if it holds no key, or one of another kind. */
export function parseKeyring(text: string): Keyring {
  const keys = (text.match(PEM_BLOCK) ?? ['']).map((pem) => publicPem(parsePublicKey(pem)));
  const runs = [...text.matchAll(RUN_LINE)].map(([, instance = '', started = '', seen = '']) => ({
    instance,
    started: Date.parse(started),
    seen: Date.parse(seen),
  }));
  if (runs.some(({ started, seen }) => Number.isNaN(started + seen))) throw new Error('a "Run:" line has a bad time');
  return { keys: [...new Set(keys)], runs };
}

export function formatKeyring({ keys, runs }: Keyring): string {
  const iso = (time: number): string => new Date(time).toISOString();
  const lines = runs.map(
    ({ instance, started, seen }) => `Run: ${instance} started ${iso(started)} seen ${iso(seen)}\n`,
  );
  return [...lines, ...keys].join('');
}

/** Returns `keyring` itself if it has all of these keys. */
export function withKeys(keyring: Keyring, keys: readonly string[]): Keyring {
  const all = [...new Set([...keyring.keys, ...keys])];
  return all.length === keyring.keys.length ? keyring : { ...keyring, keys: all };
}

/** Adds a run that is starting. An earlier run on its host has ended, since a pod runs one at a time. */
export function withNewRun(keyring: Keyring, instance: string, now: number): Keyring {
  const others = keyring.runs.filter((run) => hostOfInstance(run.instance) !== hostOfInstance(instance));
  return {
    ...keyring,
    runs: [...others.filter(({ seen }) => now - seen < LEASE_MS), { instance, started: now, seen: now }],
  };
}

/** Renews a run's lease and drops those that have lapsed. Returns `keyring` itself if no renewal is due. */
export function withRenewal(keyring: Keyring, own: Omit<RunLease, 'seen'>, now: number): Keyring {
  const listed = keyring.runs.find(({ instance }) => instance === own.instance);
  if (listed && now - listed.seen < RENEWAL_MS) return keyring;
  const all = listed ? keyring.runs : [{ ...own, seen: now }, ...keyring.runs];
  const runs = all
    .map((run) => (run === listed ? { ...run, seen: now } : run))
    // The last one stays, for the next run to name.
    .filter(({ seen }, index) => now - seen < LEASE_MS || index === all.length - 1);
  return { ...keyring, runs };
}
