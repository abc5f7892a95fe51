// Workloads of every kind around one pod template, and the ways in which they reach a cluster.

import type { ControlPlane } from '../harness/control-plane.ts';
import { BETA_OS, collectionPath, OS, objectPath } from '../harness/objects.ts';

export const OS_ANNOTATION = 'kube-usher.io/os';
export const MUTATED_BY = 'kube-usher.io/mutated-by';
/** Every pod carries its workload's name in this label. */
export const WORKLOAD_LABEL = 'workload';

export interface Parts {
  metadata?: object;
  spec?: object;
  /** The pod template's metadata. */
  template?: object;
  pod?: object;
  container?: object;
}

function mergedPair(base, more) {
  if (Array.isArray(base) && Array.isArray(more)) return [...base, ...more];
  if (typeof base !== 'object' || typeof more !== 'object') return more ?? base;
  return Object.fromEntries(Object.keys({ ...base, ...more }).map((key) => [key, mergedPair(base[key], more[key])]));
}

/** Merges maps deeply, and joins lists. */
export const merged = (...values) => values.reduce(mergedPair);

export function workload(kind: string, name: string, parts: Parts = {}) {
  const labels = { [WORKLOAD_LABEL]: name };
  const container = merged({ name: 'main', image: 'shop/tool' }, parts.container);
  const restartPolicy = kind.endsWith('Job') ? 'Never' : 'Always';
  const template = {
    metadata: merged({ labels }, parts.template),
    spec: merged({ restartPolicy, containers: [container] }, parts.pod),
  };
  const metadata = merged({ name }, parts.metadata);
  const manifest = (apiVersion: string, spec: object) => ({
    apiVersion,
    kind,
    metadata,
    spec: merged(spec, parts.spec),
  });
  if (kind === 'Pod') return { ...manifest('v1', template.spec), metadata: merged(metadata, template.metadata) };
  if (kind === 'Job') return manifest('batch/v1', { template });
  if (kind === 'CronJob') return manifest('batch/v1', { schedule: '@yearly', jobTemplate: { spec: { template } } });
  const service = kind === 'StatefulSet' && { serviceName: name };
  return manifest('apps/v1', { selector: { matchLabels: labels }, template, ...service });
}

export type Workload = ReturnType<typeof workload>;

export function namespace(name: string, metadata = {}) {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, ...metadata } };
}

export function runtimeClass(name: string, scheduling: object) {
  return { apiVersion: 'node.k8s.io/v1', kind: 'RuntimeClass', metadata: { name }, handler: 'runhcs', scheduling };
}

export const saying = (os: string) => ({ annotations: { [OS_ANNOTATION]: os } });
export const oneOf = (key: string, ...values: string[]) => ({ key, operator: 'In', values });

export function requiredTerms(pod) {
  return pod.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
}

/** The operating systems that a pod spec requires by either label, in its selector or its affinity. */
export function requiredOs(pod): string[] {
  const expressions = (requiredTerms(pod) ?? []).flatMap(({ matchExpressions = [] }) => matchExpressions);
  const values = [OS, BETA_OS].flatMap((key) => [
    pod.nodeSelector?.[key] ?? [],
    ...expressions.filter((each) => each.key === key && each.operator === 'In').map(({ values }) => values),
  ]);
  return [...new Set(values.flat())];
}

const post = (cluster: ControlPlane, body: Workload, query = '') =>
  cluster.call('POST', collectionPath(body) + query, { body });

/** Each way returns the API server's answer to the create. */
export const WAYS = {
  Job: { kind: 'Job', send: post },
  'server-side applied Job': {
    kind: 'Job',
    send: (cluster: ControlPlane, body: Workload) =>
      cluster.call('PATCH', `${objectPath(body)}?fieldManager=flux`, {
        body,
        contentType: 'application/apply-patch+yaml',
      }),
  },
  'resumed Job': {
    kind: 'Job',
    async send(cluster: ControlPlane, body: Workload) {
      const created = await post(cluster, merged(body, { spec: { suspend: true } }));
      if (created.status !== 201) return created;
      const resumed = await cluster.call('PATCH', objectPath(body), { body: { spec: { suspend: false } } });
      return resumed.status === 200 ? created : resumed;
    },
  },
  'Terraform Job': {
    kind: 'Job',
    send: (cluster: ControlPlane, body: Workload) => post(cluster, body, '?fieldManager=HashiCorp'),
  },
  CronJob: {
    kind: 'CronJob',
    async send(cluster: ControlPlane, body: Workload) {
      const created = await post(cluster, body);
      // A missed run makes the controller start one at once.
      const lastScheduleTime = new Date(Date.now() - 370 * 86_400_000).toISOString();
      await cluster.call('PATCH', `${objectPath(body)}/status`, { body: { status: { lastScheduleTime } } });
      return created;
    },
  },
  Pod: { kind: 'Pod', send: post },
  Deployment: { kind: 'Deployment', send: post },
  StatefulSet: { kind: 'StatefulSet', send: post },
  DaemonSet: { kind: 'DaemonSet', send: post },
};

export type Way = keyof typeof WAYS;
