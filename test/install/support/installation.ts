// Installs the chart, and runs the webhook's Deployment as local processes under its ServiceAccount's token. A TCP
// forwarder on the Service's address stands in for kube-proxy.

import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import type { ControlPlane } from '../../harness/control-plane.ts';
import { job, OS } from '../../harness/objects.ts';
import { ROOT, scratch } from '../../harness/paths.ts';
import { freePort, until } from '../../harness/processes.ts';
import { type Serving, startServe } from '../../harness/usher.ts';
import { NS, prepareContainer, secretPath } from './containers.ts';

export { accountKubeconfig, NS, secret, secretPath } from './containers.ts';

export const CHART = join(ROOT, 'manifests/chart');
export const HOST = `kube-usher.${NS}.svc`;
export const MUTATING = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/kube-usher';
export const VALIDATING = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/kube-usher';
export const DEPLOYMENT = `/apis/apps/v1/namespaces/${NS}/deployments/kube-usher`;

export async function succeeds(running: Promise<{ code: number | null; stdout: string; stderr: string }>) {
  const { code, stdout, stderr } = await running;
  if (code !== 0) throw new Error(stdout + stderr);
  return stdout;
}

export function valuesFile(values: object) {
  const file = join(scratch(), 'values.json');
  writeFileSync(file, JSON.stringify(values));
  return file;
}

export function helmInstall(cluster: ControlPlane, values: object = {}, ...more: string[]) {
  return helmInstallFrom(CHART, cluster, values, ...more);
}

export function helmInstallFrom(chart: string, cluster: ControlPlane, values: object, ...more: string[]) {
  const args = ['--namespace', NS, '--create-namespace', '--values', valuesFile(values), ...more];
  return succeeds(cluster.helm(['upgrade', '--install', 'kube-usher', chart, ...args]));
}

export function encoded(data: Record<string, string>) {
  return Object.fromEntries(Object.entries(data).map(([key, text]) => [key, Buffer.from(text).toString('base64')]));
}

export async function webhooks(cluster: ControlPlane) {
  const configurations = await Promise.all([MUTATING, VALIDATING].map((path) => cluster.call('GET', path)));
  return configurations.flatMap(({ body }) => body.webhooks ?? []);
}

/** Changes whenever something that the pods write does. */
export function resourceVersions(cluster: ControlPlane) {
  const paths = [MUTATING, VALIDATING, secretPath('kube-usher-tls'), secretPath('kube-usher-token')];
  return Promise.all(paths.map(async (path) => (await cluster.call('GET', path)).body.metadata.resourceVersion));
}

/** Returns the API server's complaint, or undefined if the Job was created with the OS label. */
export async function tryJob(cluster: ControlPlane, query = '?dryRun=All') {
  const body = job(undefined, { metadata: { generateName: 'job-' } });
  const created = await cluster.call('POST', `/apis/batch/v1/namespaces/default/jobs${query}`, { body });
  if (created.status !== 201) return created.text;
  return JSON.stringify(created.body.spec.template.spec.nodeSelector ?? {}).includes(OS) ? undefined : 'not changed';
}

export function untilCalled(cluster: ControlPlane) {
  return until('the API server to call the webhook', async () => {
    const complaint = await tryJob(cluster);
    if (complaint) throw new Error(complaint);
    return true;
  });
}

export function forwarder(choosePort: () => number | undefined) {
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (client) => {
    const port = choosePort();
    if (!port) return void client.destroy();
    const backend = connect({ port, host: '127.0.0.1', noDelay: true });
    for (const [from, to] of [
      [client, backend],
      [backend, client],
    ] as const) {
      sockets.add(from);
      from.on('error', () => to.destroy()).on('close', () => sockets.delete(from));
      from.pipe(to);
    }
  });
  return {
    // Another test's cluster may have given its Service the same address.
    listen: (host: string, port: number) => until('a free address', () => once(server.listen(port, host), 'listening')),
    sockets,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

/** `auditAddress` is where the audit pod listens. By default none runs, and stopping pods barely wait for it. */
export async function runDeployment(cluster: ControlPlane, auditAddress?: string) {
  const hosts = { [`kube-usher-audit.${NS}.svc`]: auditAddress ?? `127.0.0.1:${await freePort()}` };
  const { clusterIP, ports } = (await cluster.call('GET', `/api/v1/namespaces/${NS}/services/kube-usher`)).body.spec;
  const all: Serving[] = [];
  const endpoints: Serving[] = [];
  let turn = 0;
  const proxy = forwarder(() => Number(endpoints[turn++ % endpoints.length]?.url.split(':')[2]));
  await proxy.listen(clusterIP, ports[0].port);

  const volumeSyncs: (() => Promise<unknown>)[] = [];

  /** Starts a pod from the Deployment's present template. `program` stands for its image. */
  async function startPodOf(program: string | undefined, ...more: string[]) {
    const { spec } = (await cluster.call('GET', DEPLOYMENT)).body.spec.template;
    const { args, env, syncVolumes } = await prepareContainer(cluster, spec, hosts);
    const local = ['--listen=127.0.0.1:0', '--health-listen=127.0.0.1:0'];
    if (!auditAddress) local.push('--audit-wait=1');
    const pod = await startServe({ program, env, args: [...args.slice(1), ...local, ...more] });
    volumeSyncs.push(syncVolumes);
    all.push(pod);
    endpoints.push(pod);
    return pod;
  }

  return {
    all,
    endpoints,
    startPodOf,
    startPod: (...more: string[]) => startPodOf(undefined, ...more),
    /** Gives running pods the present ConfigMaps, as the kubelet does within a minute. */
    syncVolumes: () => Promise.all(volumeSyncs.map((sync) => sync())),
    /** As in a cluster, the pod gets its signal before the Service stops sending to it. */
    async deletePod(pod: Serving) {
      pod.child.kill('SIGTERM');
      await until('the pod to go unready', async () => (await fetch(`${pod.health}/readyz`)).status === 503, pod);
      endpoints.splice(endpoints.indexOf(pod), 1);
    },
    async killPods() {
      endpoints.length = 0;
      await Promise.all(all.map((pod) => pod.stop('SIGKILL')));
    },
    async stop() {
      proxy.close();
      await this.killPods();
    },
  };
}

export type Deployment = Awaited<ReturnType<typeof runDeployment>>;
