// Another mutating webhook. A label on an object says when it runs, and which change it makes.

import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import jsonPatch from 'fast-json-patch';
import { create } from '../harness/cluster-suite.ts';
import type { ControlPlane } from '../harness/control-plane.ts';
import { collectionPath, objectPath } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { loopbackPair } from '../harness/serving-pair.ts';
import { workload } from './workloads.ts';

/** The API server calls webhook configurations in the order of their names. */
const NAMES = { before: 'a-neighbour', after: 'z-neighbour' };
const GROUPS = { Job: 'batch', Pod: '' };

export type Turn = keyof typeof NAMES;
/** Edits a pod spec, or the whole object, in place. */
export type Change = (pod, object) => unknown;

/** The label that has the neighbour make this change to an object of this kind. */
export const calling = (turn: Turn, kind: string, change: string) => ({ labels: { [`${turn}-${kind}`]: change } });

export async function startNeighbour(cluster: ControlPlane, changes: Record<string, Change>) {
  const { ca, cert, key } = await loopbackPair();
  const server = createServer({ cert, key }, async (incoming, outgoing) => {
    const { apiVersion, kind, request } = (await json(incoming)) as never;
    const { uid, object } = request;
    const copy = structuredClone(object);
    const change = changes[copy.metadata.labels[incoming.url.slice(1).split('?')[0]]];
    if (change) change(copy.spec.template?.spec ?? copy.spec, copy);
    const patch = Buffer.from(JSON.stringify(jsonPatch.compare(object, copy))).toString('base64');
    const response = { uid, allowed: true, patchType: 'JSONPatch', patch, warnings: change ? [] : ['no such change'] };
    outgoing.setHeader('content-type', 'application/json').end(JSON.stringify({ apiVersion, kind, response }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const configurations = Object.entries(NAMES).map(([turn, name]) => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    metadata: { name },
    webhooks: Object.entries(GROUPS).map(([kind, group]) => ({
      name: `${kind.toLowerCase()}s.${turn}.example.com`,
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      clientConfig: { url: `${url}/${turn}-${kind}`, caBundle: Buffer.from(ca).toString('base64') },
      objectSelector: { matchExpressions: [{ key: `${turn}-${kind}`, operator: 'Exists' }] },
      rules: [
        { apiGroups: [group], apiVersions: ['v1'], resources: [`${kind.toLowerCase()}s`], operations: ['CREATE'] },
      ],
    })),
  }));
  for (const configuration of configurations) await create(cluster, configuration);
  const probe = workload('Job', 'probe', { metadata: calling('after', 'Job', 'unknown') });
  await until('the API server to call the neighbour', async () => {
    const { headers } = await cluster.call('POST', `${collectionPath(probe)}?dryRun=All`, { body: probe });
    return headers.warning?.includes('no such change');
  });

  return async function stop() {
    for (const configuration of configurations) await cluster.call('DELETE', objectPath(configuration));
    server.close().closeAllConnections();
  };
}
