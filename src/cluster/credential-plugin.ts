// Runs a kubeconfig's `exec` plugin. The client library's own runner hides its prompts and runs it for every request.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { at, type Json, type JsonObject, listAt, textAt } from '../kube/json.ts';
import type { Environment } from './proxy.ts';

const CLUSTER_EXTENSION = 'client.authentication.k8s.io/exec';

export interface PluginCredential {
  token?: string;
  cert?: string;
  key?: string;
}

export interface CredentialPlugin {
  /** Runs the plugin only when there is no credential yet, or it has expired. Callers share one run. */
  credential(): Promise<PluginCredential>;
  invalidate(): void;
}

function clusterInfo(cluster: JsonObject): JsonObject {
  const caFile = textAt(cluster, ['certificate-authority']);
  const extension = listAt(cluster, ['extensions']).find((each) => at(each, ['name']) === CLUSTER_EXTENSION);
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'],
    'certificate-authority-data': caFile ? readFileSync(caFile, 'base64') : cluster['certificate-authority-data'],
    'proxy-url': cluster['proxy-url'],
    config: at(extension, ['extension']) ?? null,
  };
}

/** Returns what the plugin printed. Its stderr is ours, so a device code or a prompt is seen at once. */
async function run(exec: JsonObject, cluster: JsonObject, env: Environment): Promise<string> {
  const interactive = exec.interactiveMode !== 'Never' && isatty(0);
  if (exec.interactiveMode === 'Always' && !interactive) throw new Error('needs a terminal on standard input');
  const spec = { cluster: exec.provideClusterInfo ? clusterInfo(cluster) : undefined, interactive };
  const child = spawn(`${exec.command}`, listAt(exec, ['args']).map(String), {
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    env: {
      ...env,
      ...Object.fromEntries(listAt(exec, ['env']).map((each) => [at(each, ['name']), at(each, ['value'])])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion: exec.apiVersion, spec }),
    },
  });
  const [output, [code, signal]] = await Promise.all([text(child.stdout), once(child, 'close')]).catch((error) => {
    if (error.code !== 'ENOENT') throw new Error(`cannot be run: ${error.code}`);
    throw new Error(['was not found', textAt(exec, ['installHint'])?.trim()].filter(Boolean).join('. '));
  });
  if (code !== 0) throw new Error(signal ? `was ended by ${signal}` : `failed with exit code ${code}`);
  return output;
}

/** No error quotes the output, which may hold a secret. */
function readCredential(output: string): { credential: PluginCredential; expiresAt: number } {
  let status: Json | undefined;
  try {
    status = at(JSON.parse(output), ['status']);
  } catch {
    throw new Error('did not print an ExecCredential as JSON');
  }
  const [token, cert, key] = ['token', 'clientCertificateData', 'clientKeyData'].map((name) => textAt(status, [name]));
  if (!token && !(cert && key)) throw new Error('gave neither a token nor a certificate with its key');
  const expiresAt = Date.parse(textAt(status, ['expirationTimestamp']) ?? '') || Number.POSITIVE_INFINITY;
  return { credential: { token, cert, key }, expiresAt };
}

export function credentialPlugin(exec: JsonObject, cluster: JsonObject, env: Environment): CredentialPlugin {
  let current: Promise<PluginCredential> | undefined;
  let expiresAt = 0;
  let isRunning = false;

  async function refresh(): Promise<PluginCredential> {
    isRunning = true;
    try {
      const result = readCredential(await run(exec, cluster, env));
      expiresAt = result.expiresAt;
      return result.credential;
    } catch (error) {
      throw new Error(`the plugin ${exec.command} ${(error as Error).message}`);
    } finally {
      isRunning = false;
    }
  }

  return {
    credential() {
      if (!current || (!isRunning && Date.now() >= expiresAt)) current = refresh();
      return current;
    },
    invalidate() {
      expiresAt = 0;
    },
  };
}
