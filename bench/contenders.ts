// Registers kube-usher's rivals with an API server, each for the namespace of its own name.

import type { ControlPlane } from '../test/harness/control-plane.ts';
import { OS } from '../test/harness/objects.ts';
import type { Target } from './load.ts';

const REGISTRATION = 'admissionregistration.k8s.io';
export const CONTENDER_FLAGS = [
  '--feature-gates=MutatingAdmissionPolicy=true',
  `--runtime-config=${REGISTRATION}/v1beta1=true`,
];

const creates = (group: string, resource: string): object => ({
  apiGroups: [group],
  apiVersions: ['v1'],
  resources: [resource],
  operations: ['CREATE'],
});
const only = (name: string) => ({ matchLabels: { 'kubernetes.io/metadata.name': name } });

async function post(cluster: ControlPlane, path: string, name: string, fields: object): Promise<void> {
  const { status, text } = await cluster.call('POST', `/apis/${REGISTRATION}/${path}`, {
    body: { metadata: { name }, ...fields },
  });
  if (status !== 201) throw new Error(text);
}

export function registerFloor(cluster: ControlPlane, floor: Target): Promise<void> {
  const entry = (path: string, rule: object): object => ({
    name: `${path}.floor.example.com`,
    clientConfig: { url: floor.url(path), caBundle: btoa(floor.ca.toString()) },
    rules: [rule],
    namespaceSelector: only('floor'),
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
    reinvocationPolicy: 'IfNeeded',
  });
  return post(cluster, 'v1/mutatingwebhookconfigurations', 'floor', {
    webhooks: [entry('jobs', creates('batch', 'jobs')), entry('pods', creates('', 'pods'))],
  });
}

export async function registerPolicy(cluster: ControlPlane): Promise<void> {
  const expression = `[JSONPatch{op: "add", path: "/spec/template/spec/nodeSelector", value: {"${OS}": "linux"}}]`;
  await post(cluster, 'v1beta1/mutatingadmissionpolicies', 'os', {
    spec: {
      matchConstraints: { resourceRules: [creates('batch', 'jobs')], namespaceSelector: only('policy') },
      reinvocationPolicy: 'Never',
      mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression } }],
    },
  });
  await post(cluster, 'v1beta1/mutatingadmissionpolicybindings', 'os', { spec: { policyName: 'os' } });
}

export async function narrowUsher(cluster: ControlPlane): Promise<void> {
  const path = `/apis/${REGISTRATION}/v1/mutatingwebhookconfigurations/kube-usher`;
  const { webhooks } = (await cluster.call('GET', path)).body;
  const body = webhooks.map((_, index) => ({
    op: 'add',
    path: `/webhooks/${index}/namespaceSelector/matchLabels`,
    value: only('usher').matchLabels,
  }));
  await cluster.call('PATCH', path, { body, contentType: 'application/json-patch+json' });
}
