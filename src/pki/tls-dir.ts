import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ServingPair } from './issue.ts';

export const LOCAL_HOSTS: readonly string[] = ['localhost', '127.0.0.1', '::1'];

const FILES: Record<keyof ServingPair, string> = { cert: 'tls.crt', key: 'tls.key', ca: 'ca.crt' };

export function existingTlsFiles(dir: string): string[] {
  return Object.values(FILES).filter((file) => existsSync(join(dir, file)));
}

export async function writeTlsDir(dir: string, pair: ServingPair): Promise<void> {
  await mkdir(dir, { recursive: true });
  await writeFile(join(dir, FILES.key), pair.key, { mode: 0o600 });
  await writeFile(join(dir, FILES.cert), pair.cert);
  await writeFile(join(dir, FILES.ca), pair.ca);
}

export async function readTlsDir(dir: string): Promise<ServingPair> {
  const read = (part: keyof ServingPair): Promise<string> => readFile(join(dir, FILES[part]), 'utf8');
  return { cert: await read('cert'), key: await read('key'), ca: await read('ca') };
}
