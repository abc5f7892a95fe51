import { existsSync, readFileSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { certificatesIn, expiryOf, hostsOf, isIssuedBy, isPair } from './inspect.ts';
import type { ServingPair } from './issue.ts';

export const LOCAL_HOSTS: readonly string[] = ['localhost', '127.0.0.1', '::1'];

const FILES: Record<keyof ServingPair, string> = { cert: 'tls.crt', key: 'tls.key', ca: 'ca.crt' };

export function existingTlsFiles(dir: string): string[] {
  return Object.values(FILES).filter((file) => existsSync(join(dir, file)));
}

export async function writeTlsDir(dir: string, pair: ServingPair): Promise<void> {
  await mkdir(dir, { recursive: true });
  // A file that is already there would keep its mode.
  await rm(join(dir, FILES.key), { force: true });
  await writeFile(join(dir, FILES.key), pair.key, { mode: 0o600 });
  await writeFile(join(dir, FILES.cert), pair.cert);
  await writeFile(join(dir, FILES.ca), pair.ca);
}

/** `ca` is empty when there is no ca.crt, which a server does not need. */
export function readTlsDir(dir: string): ServingPair {
  const existing = existingTlsFiles(dir);
  const missing = [FILES.cert, FILES.key].filter((file) => !existing.includes(file));
  if (missing.length) {
    throw new Error(
      `${dir} has no ${missing.join(' or ')}; add what is missing, or make a new set with: usher certs ${dir} --force`,
    );
  }
  const read = (file: string): string => (existing.includes(file) ? readFileSync(join(dir, file), 'utf8') : '');
  return { cert: read(FILES.cert), key: read(FILES.key), ca: read(FILES.ca) };
}

/** Throws unless these files can be served. */
export function checkTlsFiles(dir: string, files: ServingPair, now: Date): ServingPair {
  for (const part of files.ca ? (['cert', 'ca'] as const) : (['cert'] as const)) {
    try {
      certificatesIn(files[part]);
    } catch (error) {
      throw new Error(`${join(dir, FILES[part])}: ${(error as Error).message}`);
    }
  }
  if (!isPair(files)) throw new Error(`${join(dir, FILES.key)}: expected the unencrypted key of ${FILES.cert}, in PEM`);
  const expiry = expiryOf(certificatesIn(files.cert)[0]);
  if (expiry <= now) throw new Error(`${join(dir, FILES.cert)} expired on ${expiry.toISOString()}; replace it`);
  return files;
}

/** Returns the certificate's hosts if it has expired and we issued both it and its CA, so it is safe to replace. */
export function hostsToRenew(files: ServingPair, now: Date): string[] | undefined {
  if (!isPair(files) || !files.ca.includes('BEGIN CERTIFICATE')) return undefined;
  const [leaf] = certificatesIn(files.cert);
  const [ca, ...others] = certificatesIn(files.ca);
  const isOurs = /^CN=kube-usher CA [0-9a-f]{8}$/.test(ca.subject) && !others.length && isIssuedBy(leaf, ca);
  return isOurs && expiryOf(leaf) <= now ? hostsOf(leaf) : undefined;
}
