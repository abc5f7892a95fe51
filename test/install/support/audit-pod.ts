// Runs the installed audit StatefulSet's container as a local process, under its own ServiceAccount's token.

import type { ControlPlane } from '../../harness/control-plane.ts';
import { USHER } from '../../harness/paths.ts';
import { freePort, type Started, start, until } from '../../harness/processes.ts';
import { usher } from '../../harness/usher.ts';
import { NS, prepareContainer } from './containers.ts';

export const STATEFUL_SET = `/apis/apps/v1/namespaces/${NS}/statefulsets/kube-usher-audit`;
export const AUDIT_POD = `/api/v1/namespaces/${NS}/pods/kube-usher-audit-0`;
const ENDPOINTS = `/api/v1/namespaces/${NS}/endpoints/kube-usher-audit`;
export const CLAIM = `/api/v1/namespaces/${NS}/persistentvolumeclaims/kube-usher-audit`;

/** The pod keeps its address from one start to the next, as its Service would. */
export async function auditPod(cluster: ControlPlane, fixedAddress?: string) {
  const address = fixedAddress ?? `127.0.0.1:${await freePort()}`;
  const health = `127.0.0.1:${await freePort()}`;
  let running: Started | undefined;
  let container: Awaited<ReturnType<typeof prepareContainer>>;

  return {
    address,
    metrics: async () => (await fetch(`http://${health}/metrics`)).text(),
    async start() {
      const { spec } = (await cluster.call('GET', STATEFUL_SET)).body.spec.template;
      container = await prepareContainer(cluster, spec);
      const { args, env } = container;
      running = start(process.execPath, [USHER, ...args, `--listen=${address}`, `--health-listen=${health}`], { env });
      await until('the audit pod', async () => (await fetch(`http://${health}/readyz`)).ok, running);
    },
    /** `kubectl exec` of usher in the pod. */
    exec: (args: string[], input?: string) => usher(args.map(container.local), { env: container.env, input }),
    stop: (signal?: NodeJS.Signals) => running?.stop(signal),
  };
}

export type AuditPod = Awaited<ReturnType<typeof auditPod>>;

/** Reports the Pod ready at `podIP`, as a kubelet would. Needs the statefulset and endpoint controllers. */
export async function publishAuditPod(cluster: ControlPlane, podIP: string) {
  const status = { phase: 'Running', podIP, podIPs: [{ ip: podIP }], conditions: [{ type: 'Ready', status: 'True' }] };
  const binding = { metadata: { name: 'kube-usher-audit-0' }, target: { name: 'any-node' } };
  await until(
    'the Pod',
    async () => (await cluster.call('POST', `${AUDIT_POD}/binding`, { body: binding })).status === 201,
  );
  await cluster.call('PATCH', `${AUDIT_POD}/status`, { body: { status } });
  await until('its Endpoints', async () => (await cluster.call('GET', ENDPOINTS)).body.subsets[0].addresses);
}

/** Waits until the controller asks the Pod to stop, and removes it as its kubelet would. */
export async function removeAuditPod(cluster: ControlPlane) {
  await until(
    'the Pod to be deleted',
    async () => (await cluster.call('GET', AUDIT_POD)).body.metadata.deletionTimestamp,
  );
  await until('its Endpoints to go', async () => !(await cluster.call('GET', ENDPOINTS)).body.subsets);
  await cluster.call('DELETE', `${AUDIT_POD}?gracePeriodSeconds=0`);
}
