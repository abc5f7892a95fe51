// What the real controllers and the real scheduler made of a workload.

import { get } from '../harness/cluster-suite.ts';
import type { ControlPlane } from '../harness/control-plane.ts';
import { until } from '../harness/processes.ts';
import { WORKLOAD_LABEL, type Workload } from './workloads.ts';

export interface Outcome {
  /** The nodes that its pods are bound to. Empty if it was refused, or is unschedulable. */
  nodes: string[];
  refused: boolean;
  /** The API server's or the scheduler's reason. */
  why?: string;
  /** The spec of one of its pods. */
  pod?;
}

/** Reasons that pass by themselves, once the volume controllers and the scheduler's caches catch up. */
const PASSING = /persistentvolumeclaim .* not found|unbound immediate|ephemeral volume|no nodes available/i;

function unschedulable({ status }) {
  const condition = status.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  return condition?.reason === 'Unschedulable' && !PASSING.test(condition.message) ? condition.message : undefined;
}

export async function podsOf(cluster: ControlPlane, ...names: string[]) {
  const selector = encodeURIComponent(`${WORKLOAD_LABEL} in (${names})`);
  const { items } = (await cluster.call('GET', `/api/v1/pods?labelSelector=${selector}`)).body;
  return items
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map((pod) => ({ apiVersion: 'v1', kind: 'Pod', ...pod }));
}

/** The scheduler can miss that a claim became usable, and then waits five minutes. Any change of the claim wakes it. */
async function touchClaims(cluster: ControlPlane, { metadata, spec, status }) {
  if (spec.nodeName || !status.conditions?.some(({ message }) => PASSING.test(message))) return;
  const body = { metadata: { annotations: { touched: `${Math.floor(Date.now() / 2000)}` } } };
  for (const { name, persistentVolumeClaim } of spec.volumes ?? []) {
    const claim = persistentVolumeClaim?.claimName ?? `${metadata.name}-${name}`;
    await cluster.call('PATCH', `/api/v1/namespaces/${metadata.namespace}/persistentvolumeclaims/${claim}`, { body });
  }
}

async function podCount(cluster: ControlPlane, manifest: Workload) {
  if (manifest.kind !== 'DaemonSet') return manifest.spec.replicas ?? 1;
  const { status } = await get(cluster, manifest);
  return status.observedGeneration ? status.desiredNumberScheduled : Number.POSITIVE_INFINITY;
}

/** Returns undefined while the outcome is still open. */
async function outcomeOf(cluster: ControlPlane, manifest: Workload, allPods, refusals): Promise<Outcome | undefined> {
  const { name } = manifest.metadata;
  const refusal = refusals.find(({ involvedObject }) => `${involvedObject.name}-`.startsWith(`${name}-`));
  const pods = allPods.filter(({ metadata }) => metadata.labels[WORKLOAD_LABEL] === name);
  if (refusal && !pods.length) return { nodes: [], refused: true, why: refusal.message };
  if (!pods.every((pod) => pod.spec.nodeName || unschedulable(pod))) return undefined;
  if (pods.length < (await podCount(cluster, manifest))) return undefined;
  const nodes = pods.flatMap(({ spec }) => spec.nodeName ?? []).sort();
  return { nodes, refused: false, why: pods.map(unschedulable).find(Boolean), pod: pods[0]?.spec };
}

/** Waits until every pod of these workloads is bound, unschedulable or refused. No name may be a prefix of another. */
export async function outcomesOf(cluster: ControlPlane, manifests: Workload[]) {
  const found = new Map<Workload, Outcome>();
  await until('the scheduler', async () => {
    const open = manifests.filter((manifest) => !found.has(manifest));
    if (!open.length) return true;
    const pods = await podsOf(cluster, ...open.map(({ metadata }) => metadata.name));
    const refusals = (await cluster.call('GET', '/api/v1/events?fieldSelector=reason=FailedCreate')).body.items;
    for (const manifest of open) {
      const outcome = await outcomeOf(cluster, manifest, pods, refusals);
      if (outcome) found.set(manifest, outcome);
    }
    const waiting = open.filter((manifest) => !found.has(manifest)).map(({ metadata }) => metadata.name);
    if (!waiting.length) return true;
    for (const pod of pods) await touchClaims(cluster, pod);
    const statuses = pods.filter(({ spec }) => !spec.nodeName).map(({ status }) => status.conditions);
    throw new Error(`still open: ${waiting}\n${JSON.stringify(statuses).slice(0, 2000)}`);
  });
  return manifests.map((manifest) => found.get(manifest) as Outcome);
}
