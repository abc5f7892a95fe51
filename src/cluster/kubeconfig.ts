import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { parse } from 'yaml';
import { at, type Json, listAt, textAt } from '../kube/json.ts';

/** How long a watch may take to be accepted. The client library would wait for ever. */
const WATCH_START_MS = 10_000;

export class Credentials extends KubeConfig {
  override async applyToFetchOptions(
    options: Parameters<KubeConfig['applyToFetchOptions']>[0],
  ): ReturnType<KubeConfig['applyToFetchOptions']> {
    return { ...(await super.applyToFetchOptions(options)), timeout: WATCH_START_MS };
  }
}

function readFile(file: string): KubeConfig {
  const config = new KubeConfig();
  try {
    const text = readFileSync(file, 'utf8');
    const raw: Json = parse(text, { prettyErrors: false, logLevel: 'error' });
    if (!raw) return config;
    config.loadFromFile(file);
    // The client library does not know kubectl's `tokenFile`, but rereads a pod's token in the same way.
    config.users = config.users.map((user) => {
      const entry = listAt(raw, ['users']).find((each) => at(each, ['name']) === user.name);
      const tokenFile = textAt(entry, ['user', 'tokenFile']);
      if (!tokenFile) return user;
      return { ...user, authProvider: { name: 'tokenFile', config: { tokenFile: resolve(dirname(file), tokenFile) } } };
    });
  } catch (error) {
    // A YAML error's later lines quote the file, which holds credentials.
    throw new Error(`cannot read the kubeconfig ${file}: ${(error as Error).message.split('\n')[0]}`);
  }
  return config;
}

/** Merges as kubectl does: the first file to define a name, or a current context, wins. */
export function credentialsFromFiles(files: readonly string[], context?: string): Credentials {
  const configs = files.map(readFile);
  const credentials = new Credentials();
  credentials.loadFromOptions({
    clusters: configs.flatMap(({ clusters }) => clusters),
    users: configs.flatMap(({ users }) => users),
    contexts: configs.flatMap(({ contexts }) => contexts),
    currentContext: context ?? configs.find(({ currentContext }) => currentContext)?.currentContext ?? '',
  });
  if (!credentials.getCurrentCluster()) {
    const asked = credentials.currentContext;
    const cause = asked ? `no context "${asked}" with a cluster` : 'no current context';
    const known = credentials.contexts.map(({ name }) => name).join(', ') || 'none';
    throw new Error(`the kubeconfig ${files.join(', ')} has ${cause}; choose one with --context (it has: ${known})`);
  }
  return credentials;
}

export function podCredentials(): Credentials {
  const credentials = new Credentials();
  credentials.loadFromCluster();
  return credentials;
}
