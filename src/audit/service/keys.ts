// The service makes new keys and a new certificate at each start, and hands them out through Secrets or files.
// So the chart needs no randomness, the private key is never stored, and a restart replaces a key that has leaked.

import { randomBytes } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Api } from '../../cluster/api.ts';
import { secretData, secretsPath } from '../../kube/secret.ts';
import { READER_SECRET, WRITER_SECRET } from './names.ts';

export interface ServiceKeys {
  write: string;
  read: string;
  /** Signed the service's certificate. */
  ca: string;
}

/** Where the keys are handed out. */
export interface KeyExchange {
  /** Changes only what differs, so it can be repeated. */
  publish(keys: ServiceKeys): Promise<void>;
  forWriting(): Promise<Omit<ServiceKeys, 'read'>>;
}

export function newKeys(ca: string): ServiceKeys {
  return { write: randomBytes(32).toString('hex'), read: randomBytes(32).toString('hex'), ca };
}

/** Returns one of the Secret's values by its name. It is empty until the service has started. */
export async function readSecret(api: Api, namespace: string, name: string): Promise<(field: string) => string> {
  const data = secretData(await api.call('GET', `${secretsPath(namespace)}/${name}`));
  return (field) => data[field] ?? '';
}

/** It creates no Secret: an account that may create one can have any service account's token put in it. */
export function keysInSecrets(api: Api, namespace: string): KeyExchange {
  async function fill(name: string, stringData: Record<string, string>): Promise<void> {
    const stored = await readSecret(api, namespace, name);
    if (Object.entries(stringData).every(([field, value]) => stored(field) === value)) return;
    const contentType = 'application/merge-patch+json';
    await api.call('PATCH', `${secretsPath(namespace)}/${name}`, { contentType, body: { stringData } });
  }

  return {
    async publish({ write, read, ca }) {
      await Promise.all([fill(WRITER_SECRET, { key: write, 'ca.crt': ca }), fill(READER_SECRET, { key: read })]);
    },
    async forWriting() {
      const stored = await readSecret(api, namespace, WRITER_SECRET);
      if (!stored('key')) throw new Error(`the Secret ${WRITER_SECRET} is empty, as the service has not started yet`);
      return { write: stored('key'), ca: stored('ca.crt') };
    },
  };
}

/** For running without a cluster. */
export function keysInFolder(dir: string): KeyExchange {
  const read = (name: string): Promise<string> => readFile(join(dir, name), 'utf8');
  return {
    async publish(keys) {
      await mkdir(dir, { recursive: true, mode: 0o700 });
      for (const [name, text] of Object.entries({
        'write-key': keys.write,
        'read-key': keys.read,
        'ca.crt': keys.ca,
      })) {
        if ((await read(name).catch(() => '')) !== text) await writeFile(join(dir, name), text, { mode: 0o600 });
      }
    },
    forWriting: async () => ({ write: (await read('write-key')).trim(), ca: await read('ca.crt') }),
  };
}
