// Stands in for the kubelet and kube-proxy: runs the installed Deployment's container as local processes, under its
// ServiceAccount's token, behind a TCP forwarder on the Service's address.

import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import type { ControlPlane } from '../../harness/control-plane.ts';
import { job, OS } from '../../harness/objects.ts';
import { ROOT, scratch } from '../../harness/paths.ts';
import { until } from '../../harness/processes.ts';
import { type Serving, startServe } from '../../harness/usher.ts';

export const NS = 'kube-usher';
export const CHART = join(ROOT, 'manifests/chart');
export const HOST = `kube-usher.${NS}.svc`;
export const MUTATING = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/kube-usher';
export const VALIDATING = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/kube-usher';
export const DEPLOYMENT = `/apis/apps/v1/namespaces/${NS}/deployments/kube-usher`;
export const secretPath = (name: string) => `/api/v1/namespaces/${NS}/secrets/${name}`;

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
  const args = ['--namespace', NS, '--create-namespace', '--values', valuesFile(values), ...more];
  return succeeds(cluster.helm(['upgrade', '--install', 'kube-usher', CHART, ...args]));
}

export async function secret(cluster: ControlPlane, name: string): Promise<Record<string, string>> {
  const { data = {} } = (await cluster.call('GET', secretPath(name))).body;
  return Object.fromEntries(Object.keys(data).map((key) => [key, Buffer.from(data[key], 'base64').toString()]));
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

/** Gives the API server's complaint, or nothing if the Job was created with the OS label. */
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

export async function accountKubeconfig(cluster: ControlPlane, account = 'kube-usher', server?: string) {
  const path = `/api/v1/namespaces/${NS}/serviceaccounts/${account}/token`;
  return cluster.kubeconfigFor((await cluster.call('POST', path, { body: { spec: {} } })).body.status.token, server);
}

/** The container's arguments, with its volumes written to a folder. */
async function containerArgs(cluster: ControlPlane): Promise<string[]> {
  const { containers, volumes } = (await cluster.call('GET', DEPLOYMENT)).body.spec.template.spec;
  const root = scratch();
  for (const { name, mountPath } of containers[0].volumeMounts) {
    const volume = volumes.find((each: { name: string }) => each.name === name);
    const files: Record<string, string> = volume.secret
      ? await secret(cluster, volume.secret.secretName)
      : (await cluster.call('GET', `/api/v1/namespaces/${NS}/configmaps/${volume.configMap.name}`)).body.data;
    mkdirSync(root + mountPath, { recursive: true });
    for (const [file, text] of Object.entries(files)) writeFileSync(join(root + mountPath, file), text);
  }
  return containers[0].args.slice(1).map((arg: string) => arg.replace('=/', `=${root}/`));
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

export async function runDeployment(cluster: ControlPlane) {
  const { clusterIP, ports } = (await cluster.call('GET', `/api/v1/namespaces/${NS}/services/kube-usher`)).body.spec;
  const all: Serving[] = [];
  const endpoints: Serving[] = [];
  let turn = 0;
  const proxy = forwarder(() => Number(endpoints[turn++ % endpoints.length]?.url.split(':')[2]));
  await proxy.listen(clusterIP, ports[0].port);

  return {
    all,
    endpoints,
    async startPod(...more: string[]) {
      const local = ['--listen=127.0.0.1:0', '--health-listen=127.0.0.1:0'];
      const account = ['--kubeconfig', await accountKubeconfig(cluster)];
      const pod = await startServe({ args: [...(await containerArgs(cluster)), ...local, ...account, ...more] });
      all.push(pod);
      endpoints.push(pod);
      return pod;
    },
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
