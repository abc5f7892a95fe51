// A real etcd and kube-apiserver on loopback, with the controller manager and scheduler on request. No kubelet runs.

import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { join } from 'node:path';
import { writeTlsDir } from '../../src/pki/tls-dir.ts';
import { request } from './http.ts';
import { scratch } from './paths.ts';
import { freePort, run, type Started, start, until } from './processes.ts';
import { CONDA_REMEDY, helmProgram, kubernetesBin } from './programs.ts';
import { loopbackPair } from './serving-pair.ts';

/** The API server dials a webhook's ClusterIP, which this range keeps on loopback. */
const SERVICE_RANGE = '127.77.0.0/24';
const CONTROLLERS = 'garbagecollector,job,cronjob,serviceaccount,namespace';

export interface ControlPlaneOptions {
  /** More flags for kube-apiserver. */
  flags?: string[];
}

export interface CallOptions {
  body?: unknown;
  /** Default: JSON, or a merge patch for PATCH. */
  contentType?: string;
  /** A user to impersonate. */
  as?: string;
}

function flagList(flags: Record<string, string | number>) {
  return Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
}

async function startEtcd(bin: string, dir: string) {
  const [url, peer] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const flags = flagList({
    'data-dir': join(dir, 'etcd'),
    'listen-client-urls': url,
    'advertise-client-urls': url,
    'listen-peer-urls': peer,
    'initial-advertise-peer-urls': peer,
    'initial-cluster': `default=${peer}`,
  });
  return { url, process: start(join(bin, 'etcd'), [...flags, '--unsafe-no-fsync']) };
}

async function writeCredentials(dir: string) {
  const token = randomUUID();
  const pair = await loopbackPair();
  await writeTlsDir(dir, pair);
  writeFileSync(join(dir, 'tokens.csv'), `${token},admin,1,system:masters\n`);
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writeFileSync(join(dir, 'accounts.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
  const flags = flagList({
    'cert-dir': dir,
    'tls-cert-file': join(dir, 'tls.crt'),
    'tls-private-key-file': join(dir, 'tls.key'),
    'token-auth-file': join(dir, 'tokens.csv'),
    'authorization-mode': 'RBAC',
    'service-account-issuer': 'https://127.0.0.1',
    'service-account-key-file': join(dir, 'accounts.key'),
    'service-account-signing-key-file': join(dir, 'accounts.key'),
  });
  return { token, ca: pair.ca, flags };
}

export async function startControlPlane(version: string, { flags = [] }: ControlPlaneOptions = {}) {
  const bin = kubernetesBin(version, true);
  if (!bin) throw new Error(`Kubernetes ${version} is missing: ${CONDA_REMEDY}`);
  const dir = scratch();
  const [etcd, { token, ca, flags: credentialFlags }] = await Promise.all([startEtcd(bin, dir), writeCredentials(dir)]);
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;
  const agent = new Agent({ keepAlive: true, ca });
  const components: Started[] = [];
  let apiServer: Started;

  /** A raw API request as the admin: faster than kubectl, for setting the scene. */
  function call(method: string, path: string, { body, contentType, as }: CallOptions = {}) {
    const type = contentType ?? (method === 'PATCH' ? 'application/merge-patch+json' : 'application/json');
    const headers = { authorization: `Bearer ${token}`, 'content-type': type, ...(as && { 'impersonate-user': as }) };
    return request(url + path, { method, agent, headers, body });
  }

  /** Writes a kubeconfig, by default the admin's. */
  function kubeconfigFor(userToken: string = token, server = url) {
    const file = join(dir, `kubeconfig-${randomUUID()}`);
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: 'test', cluster: { server, 'certificate-authority': join(dir, 'ca.crt') } }],
      users: [{ name: 'test', user: { token: userToken } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
      'current-context': 'test',
    };
    writeFileSync(file, JSON.stringify(config), { mode: 0o600 });
    return file;
  }
  const kubeconfig = kubeconfigFor();

  async function startApiServer() {
    const network = flagList({
      'etcd-servers': etcd.url,
      'secure-port': port,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'endpoint-reconciler-type': 'none',
      'service-cluster-ip-range': SERVICE_RANGE,
    });
    apiServer = start(join(bin as string, 'kube-apiserver'), [...network, ...credentialFlags, ...flags]);
    for (const path of ['/readyz', '/api/v1/namespaces/default']) {
      await until('the API server', async () => (await call('GET', path)).status === 200, apiServer);
    }
  }

  function startComponent(name: string, more: string[]) {
    const common = flagList({
      kubeconfig,
      'leader-elect': 'false',
      'secure-port': 0,
      'kube-api-qps': 500,
      'kube-api-burst': 500,
    });
    // Before 1.24 they also listen on a fixed plain port.
    const noPlainPort = Number(version.split('.')[1]) < 24 ? ['--port=0'] : [];
    components.push(start(join(bin as string, name), [...common, ...noPlainPort, ...more]));
  }

  /** Objects given as `input` are sent on stdin, for `-f -`. */
  function kubectl(args: string[], input?: unknown) {
    const documents =
      typeof input === 'string'
        ? input
        : [input ?? []]
            .flat()
            .map((each) => JSON.stringify(each))
            .join('\n');
    const common = ['--kubeconfig', kubeconfig, '--cache-dir', join(dir, 'cache')];
    return run(join(bin as string, 'kubectl'), [...common, ...args], { input: documents });
  }

  async function stop() {
    agent.destroy();
    // The API server would hang without etcd, and there is nothing to save.
    for (const each of [...components, apiServer, etcd.process]) await each.stop('SIGKILL');
    rmSync(dir, { recursive: true, force: true });
  }

  await startApiServer().catch(async (error) => {
    await stop();
    throw error;
  });
  return {
    version,
    url,
    dir,
    bin,
    kubeconfig,
    kubeconfigFor,
    call,
    kubectl,
    helm(args: string[]) {
      const env = {
        KUBECONFIG: kubeconfig,
        KUBECACHEDIR: join(dir, 'cache'),
        HELM_CACHE_HOME: dir,
        HELM_CONFIG_HOME: dir,
      };
      return run(helmProgram() ?? 'helm', args, { env });
    },
    /** Start them after any CRDs are in: the garbage collector looks for new kinds only every 30 s. */
    startControllers: (controllers = CONTROLLERS, more: string[] = []) =>
      startComponent('kube-controller-manager', [`--controllers=${controllers}`, ...more]),
    startScheduler: () => startComponent('kube-scheduler', []),
    stopApiServer: () => apiServer.stop('SIGKILL'),
    startApiServer,
    stop,
  };
}

export type ControlPlane = Awaited<ReturnType<typeof startControlPlane>>;
