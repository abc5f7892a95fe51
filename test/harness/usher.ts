// Runs the built `usher` as users do.

import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeTlsDir } from '../../src/pki/tls-dir.ts';
import type { ControlPlane } from './control-plane.ts';
import { request } from './http.ts';
import { collectionPath, job, operation } from './objects.ts';
import { scratch, USHER } from './paths.ts';
import { freePort, type RunOptions, run, start, until } from './processes.ts';
import { loopbackPair } from './serving-pair.ts';

export function usher(args: string[], options?: RunOptions) {
  return run(process.execPath, [USHER, ...args], options);
}

function jsonLines(text: string) {
  return text
    .split('\n')
    .slice(0, -1)
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line));
}

export interface ServeOptions extends RunOptions {
  args?: string[];
  settings?: object;
  /** Default: this checkout's. */
  program?: string;
}

/** `usher serve` on free ports, with a settings file of its own. Resolves when it is ready. */
export async function startServe({ args = [], settings = {}, program = USHER, ...options }: ServeOptions = {}) {
  const dir = scratch();
  const config = join(dir, 'settings.yaml');
  writeFileSync(config, JSON.stringify(settings));
  await writeTlsDir(join(dir, 'certs'), await loopbackPair());
  const defaults = ['--listen', '127.0.0.1:0', '--health-listen', '127.0.0.1:0', '--config', config];
  const server = start(process.execPath, [program, 'serve', ...defaults, ...args], { cwd: dir, ...options });
  const logs = () => jsonLines(server.output.stderr);
  const ready = await until('usher serve', () => logs().find(({ msg }) => msg === 'ready'), server);
  const lines = () => jsonLines(server.output.stdout);
  const health = `http://${ready.health}`;

  return {
    ...server,
    dir,
    config,
    url: `https://${ready.listen}`,
    health,
    logs,
    records: () => lines().filter(({ outcome }) => outcome),
    events: () => lines().filter(({ event }) => event && event !== 'seal'),
    metrics: async () => (await fetch(`${health}/metrics`)).text(),
    /** Replaces the settings, and waits until they are in force. */
    async configure(next: object) {
      if (readFileSync(config, 'utf8') === JSON.stringify(next)) return;
      const reloads = () => logs().filter(({ msg }) => msg === 'reloaded the settings').length;
      const before = reloads();
      writeFileSync(`${config}.new`, JSON.stringify(next));
      renameSync(`${config}.new`, config);
      await until('the new settings', () => reloads() > before, server);
    },
  };
}

export type Serving = Awaited<ReturnType<typeof startServe>>;

/** A webhook with no cluster, and a way to post to it. */
export async function startStandalone(options?: ServeOptions) {
  const server = await startServe(options);
  const ca = readFileSync(join(server.dir, 'certs/ca.crt'));
  const post = (path: string, body: unknown, more: Parameters<typeof request>[1] = {}) =>
    request(server.url + path, { ca, body, ...more });
  return { ...server, ca, post };
}

/** A webhook registered with the cluster by URL. Resolves once the API server is calling it. */
export async function startWebhook(cluster: ControlPlane, { args = [], ...options }: ServeOptions = {}) {
  const address = `127.0.0.1:${await freePort()}`;
  const connection = ['--kubeconfig', cluster.kubeconfig, '--listen', address, '--url', `https://${address}`];
  const server = await startServe({ args: [...connection, ...args], ...options });

  const calls = async (phase: string) =>
    (await server.metrics()).includes(`usher_request_duration_seconds_count{phase="${phase}"}`);
  await until(
    'the API server to call the webhook',
    async () => {
      await cluster.call('POST', '/apis/batch/v1/namespaces/default/jobs?dryRun=All', { body: job('probe') });
      return calls('mutate');
    },
    server,
  );
  return server;
}

/** Waits until the API server acts on the validating configuration too, which it loads separately. Needs the CRDs. */
export function validatingHookActive(cluster: ControlPlane) {
  const probe = operation('probe', {});
  const isRefused = async () =>
    (await cluster.call('POST', `${collectionPath(probe)}?dryRun=All`, { body: probe })).status === 403;
  return until('the API server to call the validating hook', isRefused);
}

/** Stops a webhook and deletes its registration. */
export async function removeWebhook(cluster: ControlPlane, server: Serving) {
  await server.stop();
  for (const kind of ['validating', 'mutating']) {
    await cluster.call('DELETE', `/apis/admissionregistration.k8s.io/v1/${kind}webhookconfigurations/kube-usher`);
  }
}

export async function installCrds(cluster: ControlPlane, ...args: string[]) {
  const { code, stderr } = await usher(['crds', 'install', '--kubeconfig', cluster.kubeconfig, ...args]);
  if (code) throw new Error(stderr);
}
