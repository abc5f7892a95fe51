import { afterAll, beforeAll, describe } from 'vitest';
import { type ControlPlane, type ControlPlaneOptions, startControlPlane } from './control-plane.ts';
import { collectionPath, type node, objectPath } from './objects.ts';
import { kubernetesBin } from './programs.ts';

/** A suite with a control plane of its own, which is ready in its hooks and tests. Skipped when the programs are missing. */
export function describeCluster(
  title: string,
  version: string,
  body: (cluster: ControlPlane) => void,
  options?: ControlPlaneOptions,
) {
  describe.skipIf(!kubernetesBin(version))(`${title}, on ${version}`, () => {
    const cluster = { version } as ControlPlane;
    beforeAll(async () => {
      Object.assign(cluster, await startControlPlane(version, options));
    });
    afterAll(() => cluster.stop?.());
    body(cluster);
  });
}

/** Creates an object that must be accepted, and gives it as stored. */
export async function create(cluster: ControlPlane, object: Parameters<typeof collectionPath>[0], as?: string) {
  const { status, body, text } = await cluster.call('POST', collectionPath(object), { body: object, as });
  if (status !== 201) throw new Error(text);
  return body;
}

export async function get(cluster: ControlPlane, object: Parameters<typeof objectPath>[0]) {
  const { status, body } = await cluster.call('GET', objectPath(object));
  return status === 200 ? body : undefined;
}

/** Creates nodes that the scheduler will use: the API server taints each new one as not ready. */
export async function createNodes(cluster: ControlPlane, nodes: ReturnType<typeof node>[]) {
  for (const each of nodes) {
    await create(cluster, each);
    await cluster.call('PATCH', objectPath(each), { body: { spec: { taints: each.spec.taints } } });
  }
}
