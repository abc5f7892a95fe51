// Reads and merges kubeconfig files as kubectl does. Only the entries of the chosen context need to be complete.

import { basename, dirname, resolve } from 'node:path';
import { parse } from 'yaml';
import { at, isObject, type Json, type JsonObject, listAt, textAt } from '../kube/json.ts';
import { readTextFile } from '../manifest/text-file.ts';
import { type Credentials, contextCredentials } from './credentials.ts';
import type { Environment } from './proxy.ts';

export { podCredentials } from './credentials.ts';

const PATH_FIELDS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'];

interface KubeconfigFile {
  folder: string;
  content: Json;
}

function readKubeconfig(file: string): KubeconfigFile {
  let prefix = '';
  try {
    const text = readTextFile(file);
    prefix = `${file}: `;
    const content = parse(text, { prettyErrors: false, logLevel: 'error', uniqueKeys: false, merge: true });
    return { folder: dirname(file), content };
  } catch (error) {
    // A YAML error's later lines quote the file, which holds credentials.
    throw new Error(`cannot read the kubeconfig ${prefix}${(error as Error).message.split('\n')[0]}`);
  }
}

/** Paths are relative to the file that holds them. A plugin's bare name is left for PATH to find. */
function withAbsolutePaths(entry: JsonObject, folder: string): JsonObject {
  const resolved = { ...entry };
  for (const field of PATH_FIELDS) if (entry[field]) resolved[field] = resolve(folder, `${entry[field]}`);
  const command = textAt(entry, ['exec', 'command']);
  if (command && command !== basename(command))
    resolved.exec = { ...(entry.exec as JsonObject), command: resolve(folder, command) };
  return resolved;
}

/** By name. The first file to define a name wins. */
function entriesOf(files: readonly KubeconfigFile[], type: 'cluster' | 'user' | 'context'): Map<string, JsonObject> {
  const entries = new Map<string, JsonObject>();
  for (const { folder, content } of files) {
    for (const item of listAt(content, [`${type}s`])) {
      const [name, entry] = [`${at(item, ['name'])}`, at(item, [type])];
      if (!entries.has(name)) entries.set(name, isObject(entry) ? withAbsolutePaths(entry, folder) : {});
    }
  }
  return entries;
}

/** `env` holds the proxy variables and the system's CA paths, and is a credential plugin's environment. */
export function credentialsFromFiles(
  paths: readonly string[],
  contextName?: string,
  env: Environment = {},
): Credentials {
  const files = paths.map(readKubeconfig);
  const contexts = entriesOf(files, 'context');
  const name = contextName ?? files.map(({ content }) => at(content, ['current-context'])).find(Boolean);
  const context = contexts.get(`${name}`);
  const cluster = entriesOf(files, 'cluster').get(`${context?.cluster}`);
  if (!context || !cluster?.server) {
    const cause = name ? `no context "${name}" with a cluster` : 'no current context';
    const known = [...contexts.keys()].join(', ') || 'none';
    throw new Error(`the kubeconfig ${paths.join(', ')} has ${cause}; choose one with --context (it has: ${known})`);
  }
  const user = entriesOf(files, 'user').get(`${context.user}`) ?? {};
  return contextCredentials({ cluster, user, namespace: textAt(context, ['namespace']) }, env);
}
