// The servers under test, each pinned to the first core.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeTlsDir } from '../src/pki/tls-dir.ts';
import type { ControlPlane } from '../test/harness/control-plane.ts';
import { request } from '../test/harness/http.ts';
import { job, review } from '../test/harness/objects.ts';
import { ROOT, scratch, USHER } from '../test/harness/paths.ts';
import { freePort, type RunOptions } from '../test/harness/processes.ts';
import { loopbackPair } from '../test/harness/serving-pair.ts';
import type { Target } from './load.ts';

const PATCHES = '"patchType":"JSONPatch"';
/** As in the image. `NODE_FLAGS=` runs without. */
const NODE_FLAGS = (process.env.NODE_FLAGS ?? '--max-semi-space-size=8').split(' ').filter(Boolean);

export const TLS_DIR = scratch();
await writeTlsDir(TLS_DIR, await loopbackPair());
const ca = readFileSync(join(TLS_DIR, 'ca.crt'));

/** Resolves at the first sign that `isReady` gives, polling finely enough to time a start. */
async function launch(
  args: string[],
  isReady: () => Promise<boolean>,
  { env, cwd, piped }: RunOptions & { piped?: boolean } = {},
) {
  const started = performance.now();
  const child = spawn('taskset', ['-c', '0', process.execPath, ...args], {
    cwd,
    env: { ...process.env, KUBERNETES_SERVICE_HOST: undefined, ...env },
    stdio: ['ignore', piped ? 'pipe' : 'ignore', 'pipe'],
  });
  // A container runtime reads the pipe, in a process of its own.
  if (piped) spawn('cat', { stdio: [child.stdout, 'ignore', 'ignore'] });
  child.stdout?.destroy();
  const kill = (): boolean => child.kill('SIGKILL');
  process.once('exit', kill);
  let log = '';
  child.stderr.on('data', (chunk) => {
    log = (log + chunk).slice(-4000);
  });
  const closed = once(child, 'close');
  while (!(await isReady().catch(() => false))) {
    if (child.exitCode !== null || performance.now() - started > 60_000)
      throw new Error(`${args[0]} did not start: ${log}`);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  return {
    pid: child.pid,
    startSeconds: (performance.now() - started) / 1000,
    async stop(): Promise<void> {
      process.off('exit', kill);
      kill();
      await closed;
    },
  };
}

async function launchTarget(args: string[], target: Target, options?: RunOptions) {
  const answers = async (): Promise<boolean> =>
    (await request(target.url('mutate'), { ca, body: review(job('first')) })).status === 200;
  return { ...target, ...(await launch(args, answers, options)) };
}

export async function startFloor() {
  const port = await freePort();
  const target = { url: (phase: string) => `https://127.0.0.1:${port}/${phase}`, ca, expected: PATCHES };
  return launchTarget([join(ROOT, 'bench/peers/floor.mjs'), TLS_DIR, `${port}`], target);
}

export async function startPepr(cwd: string, cluster: ControlPlane) {
  const port = await freePort();
  const target = { url: (phase: string) => `https://127.0.0.1:${port}/${phase}/bench`, ca, expected: PATCHES };
  const tls = { SSL_CERT_PATH: join(TLS_DIR, 'tls.crt'), SSL_KEY_PATH: join(TLS_DIR, 'tls.key') };
  const env = {
    ...tls,
    KUBECONFIG: cluster.kubeconfig,
    PEPR_API_PATH: 'bench',
    LOG_LEVEL: 'error',
    NODE_ENV: 'production',
  };
  return launchTarget([join(ROOT, 'bench/peers/pepr.mjs'), `${port}`], target, { cwd, env });
}

async function serveArguments(nodeFlags: string[] = []) {
  const [address, health] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const auditFile = join(scratch(), 'audit.jsonl');
  const args = [
    ...NODE_FLAGS,
    ...nodeFlags,
    USHER,
    'serve',
    '--listen',
    address,
    '--health-listen',
    health,
    '--tls-dir',
    TLS_DIR,
  ];
  const metrics = async (): Promise<string> => (await fetch(`http://${health}/metrics`)).text();
  return { address, health, auditFile, args, metrics };
}

/** The shipped bundle with default settings, audit to a file and metrics on. */
export async function startUsher(objects: object[] = [], nodeFlags: string[] = [], serveFlags: string[] = []) {
  const { address, auditFile, args, metrics } = await serveArguments(nodeFlags);
  const facts = join(scratch(), 'facts.json');
  writeFileSync(facts, JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }));
  const target = { url: (phase: string) => `https://${address}/${phase}`, ca };
  return {
    auditFile,
    metrics,
    ...(await launchTarget(
      [...args, '--audit-file', auditFile, ...serveFlags, ...(objects.length ? ['--objects', facts] : [])],
      target,
    )),
  };
}

/** Registered with a cluster, and with its records on a pipe as in a pod. */
export async function startUsherFor(cluster: ControlPlane, serveFlags: string[] = []) {
  const { address, health, args } = await serveArguments();
  const isReady = async (): Promise<boolean> => (await fetch(`http://${health}/readyz`)).ok;
  const connection = ['--kubeconfig', cluster.kubeconfig, '--url', `https://${address}`];
  const server = await launch([...args, ...connection, ...serveFlags], isReady, { piped: true });
  const { body } = await cluster.call(
    'GET',
    '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/kube-usher',
  );
  const token = body.webhooks[0].clientConfig.url.split('/').at(-1);
  return { ...server, ca, url: (phase: string) => `https://${address}/${phase}/${token}` };
}

export function configFlag(settings: object): string[] {
  const file = join(scratch(), 'settings.json');
  writeFileSync(file, JSON.stringify(settings));
  return ['--config', file];
}
