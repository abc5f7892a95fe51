// Stands in for the kubelet: turns a pod's first container into the arguments and environment of a local process.

import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ControlPlane } from '../../harness/control-plane.ts';
import { scratch } from '../../harness/paths.ts';

export const NS = 'kube-usher';
export const secretPath = (name: string) => `/api/v1/namespaces/${NS}/secrets/${name}`;

export async function secret(cluster: ControlPlane, name: string): Promise<Record<string, string>> {
  const { data = {} } = (await cluster.call('GET', secretPath(name))).body;
  return Object.fromEntries(Object.keys(data).map((key) => [key, Buffer.from(data[key], 'base64').toString()]));
}

export async function accountKubeconfig(cluster: ControlPlane, account = 'kube-usher', server?: string) {
  const path = `/api/v1/namespaces/${NS}/serviceaccounts/${account}/token`;
  return cluster.kubeconfigFor((await cluster.call('POST', path, { body: { spec: {} } })).body.status.token, server);
}

/** The folder that backs a claim, for as long as the cluster lives. */
export function claimFolder(cluster: ControlPlane, name: string) {
  const dir = join(cluster.dir, 'claims', name);
  mkdirSync(dir, { recursive: true });
  return dir;
}

async function read(cluster: ControlPlane, resource: string, name: string) {
  const { status, body, text } = await cluster.call('GET', `/api/v1/namespaces/${NS}/${resource}/${name}`);
  if (status !== 200) throw new Error(text);
  return body;
}

async function filesOf(cluster: ControlPlane, volume): Promise<Record<string, string>> {
  if (volume.configMap) return (await read(cluster, 'configmaps', volume.configMap.name)).data ?? {};
  if (!volume.secret) return {};
  const data = await secret(cluster, volume.secret.secretName);
  const items = volume.secret.items?.map(({ key, path }) => [path, data[key]]);
  return items ? Object.fromEntries(items) : data;
}

async function mount(cluster: ControlPlane, volume) {
  const claim = volume.persistentVolumeClaim?.claimName;
  if (claim) await read(cluster, 'persistentvolumeclaims', claim);
  const dir = claim ? claimFolder(cluster, claim) : scratch();
  async function sync() {
    for (const [name, text] of Object.entries(await filesOf(cluster, volume))) {
      writeFileSync(join(dir, '.new'), text);
      renameSync(join(dir, '.new'), join(dir, name));
    }
  }
  await sync();
  return { dir, sync };
}

/** `hosts` replaces the cluster's DNS: it maps a Service's name to a local address. */
export async function prepareContainer(cluster: ControlPlane, podSpec, hosts: Record<string, string> = {}) {
  const [{ args, env = [], volumeMounts = [] }] = podSpec.containers;
  const replacements = Object.entries(hosts);
  const syncs: (() => Promise<void>)[] = [];
  for (const { name, mountPath } of volumeMounts) {
    const volume = podSpec.volumes.find((each) => each.name === name);
    const { dir, sync } = await mount(cluster, volume);
    replacements.push([mountPath, dir]);
    syncs.push(sync);
  }
  const local = (text: string) => replacements.reduce((result, [from, to]) => result.replace(from, to), text);

  const variables: Record<string, string> = {};
  for (const { name, value, valueFrom } of env) {
    const from = valueFrom?.secretKeyRef;
    variables[name] = from ? (await secret(cluster, from.name))[from.key] : local(value);
  }
  return {
    args: [...args.map(local), '--kubeconfig', await accountKubeconfig(cluster, podSpec.serviceAccountName)],
    env: variables,
    local,
    /** Brings its ConfigMap and Secret volumes up to date. One whose object is gone keeps its files. */
    syncVolumes: () => Promise.allSettled(syncs.map((sync) => sync())),
  };
}
