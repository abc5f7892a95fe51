// A Secret that all replicas read and any may write, by compare-and-swap. Each keeps a copy from which to restore it.

import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { type Api, hasStatus } from '../cluster/api.ts';
import { at, type JsonObject, textEntriesAt } from '../kube/json.ts';
import { ANNOTATIONS, annotationOf, LABELS } from '../kube/metadata.ts';
import { secretData, secretsPath } from '../kube/secret.ts';
import { NAME } from './installation.ts';

/** An administrator sets this to ask for a rotation. It is removed by the write that begins one. */
export const ROTATE = 'kube-usher.io/rotate';
const MAX_CONFLICTS = 50;

export interface SharedSecretOptions<T> {
  namespace: string;
  name: string;
  /** Returns undefined if the data is empty or damaged. */
  fromData(data: Record<string, string>): T | undefined;
  toData(value: T): Record<string, string>;
  onChange?(value: T): void;
  /** Where to report each write. */
  log?: Logger;
}

export interface SharedSecret<T> {
  /** The last usable content. Throws before there is any. */
  current(): T;
  /** Updates the local copy from a watch event or a read. */
  observe(secret: JsonObject | undefined): void;
  refresh(timeoutMs: number): Promise<void>;
  /** Reads the Secret, then stores and returns `next(value)`. Fails with a conflict if another replica wrote first. */
  advance(next: (value: T | undefined, asked?: string) => T | Promise<T>, mayCreate: boolean): Promise<T>;
}

/** Runs `work` again for as long as another replica writes first. */
export async function retryingConflicts<T>(work: () => Promise<T>): Promise<T> {
  for (let conflicts = 0; ; conflicts++) {
    try {
      return await work();
    } catch (error) {
      if (!hasStatus(error, 409) || conflicts === MAX_CONFLICTS) throw error;
    }
  }
}

export function sharedSecret<T>(api: Api, options: SharedSecretOptions<T>): SharedSecret<T> {
  const { namespace, name, fromData, toData, onChange, log } = options;
  const path = `${secretsPath(namespace)}/${name}`;
  let known: T | undefined;
  /** Labels and annotations to restore with the Secret: Helm and GitOps tools recognise their objects by them. */
  let ownership: JsonObject = {};

  function observe(secret: JsonObject | undefined): T | undefined {
    if (!secret) return undefined;
    const annotations = Object.fromEntries(textEntriesAt(secret, ANNOTATIONS).filter(([key]) => key !== ROTATE));
    ownership = { labels: at(secret, LABELS), annotations };
    const value = fromData(secretData(secret));
    if (value && !isDeepStrictEqual(value, known)) {
      known = value;
      onChange?.(value);
    }
    return value;
  }

  // RBAC can limit creation to one name only for an apply. With no data in it, a second apply changes nothing.
  function create(): Promise<JsonObject> {
    return api.call('PATCH', path, {
      query: { fieldManager: NAME },
      contentType: 'application/apply-patch+yaml',
      body: { apiVersion: 'v1', kind: 'Secret', metadata: { name, ...ownership } },
    });
  }

  function store(value: T, resourceVersion: JsonObject[string]): Promise<JsonObject> {
    const data = Object.entries(toData(value)).map(([key, text]) => [key, Buffer.from(text).toString('base64')]);
    return api.call('PATCH', path, {
      contentType: 'application/merge-patch+json',
      body: { metadata: { resourceVersion, annotations: { [ROTATE]: null } }, data: Object.fromEntries(data) },
    });
  }

  function current(): T {
    if (!known) throw new Error(`the Secret ${name} has not been read yet`);
    return known;
  }

  return {
    current,
    observe,
    async refresh(timeoutMs) {
      observe(await api.find(path, { timeoutMs }));
    },
    async advance(next, mayCreate) {
      const secret = (await api.find(path)) ?? (mayCreate ? await create() : undefined);
      if (!secret) return current();
      const stored = observe(secret);
      const asked = annotationOf(secret, ROTATE);
      const wanted = await next(stored ?? known, asked);
      if (wanted === stored && !asked) return wanted;
      observe(await store(wanted, at(secret, ['metadata', 'resourceVersion'])));
      log?.info({ secret: name }, stored ? 'rotated a Secret' : 'filled a Secret');
      return wanted;
    },
  };
}
