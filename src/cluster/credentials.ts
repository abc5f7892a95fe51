// What every request carries: the CAs to trust, a client certificate or a token, and whom to impersonate.

import { readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { at, isObject, type Json, type JsonObject, listAt, textAt } from '../kube/json.ts';
import { credentialPlugin } from './credential-plugin.ts';
import { type Environment, proxyFor } from './proxy.ts';
import { systemCas } from './system-cas.ts';

/** With any of these, kubectl does not run the user's plugin. */
const STATIC_CREDENTIALS = ['token', 'tokenFile', 'username', 'client-certificate', 'client-certificate-data'];

export interface Credentials {
  /** The API server's URL, with no final slash. */
  server: string;
  /** The context's namespace. */
  namespace?: string;
  proxy?: { url: URL; ca: string[] | undefined };
  /** TLS options and headers for one request. Files are read again each time, so they may be rotated. */
  requestOptions(): Promise<RequestOptions>;
  /** Called on a 401, so that a plugin is asked for a new credential. */
  invalidate?(): void;
}

/** The entries that a kubeconfig's context names, with absolute paths. */
export interface KubeContext {
  cluster: JsonObject;
  user: JsonObject;
  namespace?: string;
}

async function libraryOptions(config: KubeConfig): Promise<RequestOptions> {
  const options: RequestOptions = { headers: {} };
  await config.applyToHTTPSOptions(options);
  return options;
}

/** Node sends a header's characters as single bytes, and the API server reads UTF-8. */
function headerValues(values: readonly (Json | undefined)[]): string[] {
  return values.filter(Boolean).map((value) => Buffer.from(`${value}`).toString('latin1'));
}

function impersonation(user: JsonObject): Record<string, string[]> {
  const extra = user['as-user-extra'];
  const headers = Object.entries({
    'Impersonate-User': [user.as],
    'Impersonate-Uid': [user['as-uid']],
    'Impersonate-Group': listAt(user, ['as-groups']),
  });
  for (const key of Object.keys(isObject(extra) ? extra : {})) {
    headers.push([`Impersonate-Extra-${encodeURIComponent(key)}`, listAt(extra, [key])]);
  }
  return Object.fromEntries(headers.map(([name, values]) => [name, headerValues(values)]));
}

/** As in kubectl, the file wins, and the last token stays in use while the file cannot be read. */
function tokenReader(user: JsonObject): () => string | undefined {
  const file = textAt(user, ['tokenFile']);
  let token = textAt(user, ['token']);
  return () => {
    try {
      if (file) token = readFileSync(file, 'utf8').trim() || token;
    } catch (error) {
      if (!token) throw error;
    }
    return token;
  };
}

/** The library reads certificates, keys and passwords, and refreshes an `auth-provider`'s token. */
function libraryConfig(server: string, { cluster, user }: KubeContext): KubeConfig {
  const config = new KubeConfig();
  config.loadFromString(
    JSON.stringify({
      clusters: [{ name: 'current', cluster: { ...cluster, server, 'proxy-url': undefined } }],
      users: [{ name: 'current', user: { ...user, exec: undefined } }],
      contexts: [{ name: 'current', context: { cluster: 'current', user: 'current' } }],
      'current-context': 'current',
    }),
  );
  return config;
}

export function contextCredentials(context: KubeContext, env: Environment): Credentials {
  const { cluster, user, namespace } = context;
  const address = `${cluster.server}`.replace(/\/+$/, '');
  const server = address.includes('://') ? address : `http://${address}`;
  if (!URL.canParse(server)) throw new Error(`the kubeconfig's server ${JSON.stringify(address)} is not a URL`);
  const url = proxyFor(new URL(server), textAt(cluster, ['proxy-url']), env);
  const proxy = url && { url, ca: url.protocol === 'https:' ? systemCas(env) : undefined };
  const impersonating = impersonation(user);
  // Like kubectl, we send no credentials in the clear. The usual http:// server is `kubectl proxy`, which adds its own.
  if (server.startsWith('http:'))
    return { server, namespace, proxy, requestOptions: async () => ({ headers: impersonating }) };

  const config = libraryConfig(server, context);
  const hasCa = cluster['certificate-authority'] || cluster['certificate-authority-data'];
  const ca = hasCa ? undefined : systemCas(env);
  const readToken = tokenReader(user);
  const usesPlugin = isObject(at(user, ['exec'])) && !STATIC_CREDENTIALS.some((field) => user[field]);
  const plugin = usesPlugin ? credentialPlugin(user.exec as JsonObject, cluster, env) : undefined;
  return {
    server,
    namespace,
    proxy,
    async requestOptions() {
      const options = await libraryOptions(config);
      const { token = readToken(), ...pair } = (await plugin?.credential()) ?? {};
      const headers = { ...options.headers, ...impersonating, ...(token && { Authorization: `Bearer ${token}` }) };
      return { ca, ...options, ...pair, headers };
    },
    invalidate: plugin?.invalidate,
  };
}

/** The pod's service account. The API server's Service is always dialled directly, whatever proxy the pod is given. */
export function podCredentials(): Credentials {
  const config = new KubeConfig();
  config.loadFromCluster();
  return { server: config.getCurrentCluster()?.server ?? '', requestOptions: () => libraryOptions(config) };
}
