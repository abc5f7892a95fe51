// Policies, bindings, and a custom resource that holds anything.

import { stringify } from 'yaml';
import { guessPlural } from '../../src/kube/kinds.ts';
import type { ControlPlane } from '../harness/control-plane.ts';
import { until } from '../harness/processes.ts';

export const ADMISSION = '/apis/admissionregistration.k8s.io/v1';
export const WIDGETS = '/apis/acme.example/v1/namespaces/default/widgets';
const apiVersion = 'admissionregistration.k8s.io/v1';

export function resourceRule(resources = ['widgets', 'widgets/status'], more: object = {}) {
  return { apiGroups: ['acme.example'], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources, ...more };
}

export function policy(name: string, validations: (string | object)[], spec: object = {}) {
  return {
    apiVersion,
    kind: 'ValidatingAdmissionPolicy',
    metadata: { name },
    spec: {
      matchConstraints: { resourceRules: [resourceRule()] },
      validations: validations.map((each) => (typeof each === 'string' ? { expression: each } : each)),
      ...spec,
    },
  };
}

export function binding(policyName: string, spec: object = {}, name = policyName) {
  return {
    apiVersion,
    kind: 'ValidatingAdmissionPolicyBinding',
    metadata: { name },
    spec: { policyName, validationActions: ['Deny'], ...spec },
  };
}

export function widget(name: string, fields: object = {}, metadata: object = {}) {
  return {
    apiVersion: 'acme.example/v1',
    kind: 'Widget',
    metadata: { name, namespace: 'default', ...metadata },
    ...fields,
  };
}

export function crd(kind: string, scope = 'Namespaced') {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.acme.example` },
    spec: {
      group: 'acme.example',
      names: { kind, plural },
      scope,
      versions: [{ name: 'v1', served: true, storage: true, schema, subresources: { status: {} } }],
    },
  };
}

export function fileOf(...objects: object[]) {
  return {
    name: 'policies.yaml',
    text: objects.map((object) => stringify(object, { aliasDuplicateObjects: false, version: '1.1' })).join('---\n'),
  };
}

export function pathOf({ apiVersion, kind, metadata }) {
  const namespace = metadata.namespace ? `/namespaces/${metadata.namespace}` : '';
  return `${apiVersion === 'v1' ? '/api' : '/apis'}/${apiVersion}${namespace}/${guessPlural(kind)}`;
}

export async function post(cluster: ControlPlane, object) {
  const { status, text } = await cluster.call('POST', pathOf(object), { body: object });
  if (status !== 201) throw new Error(text);
}

/** Widgets are namespaced, and Gadgets are not. */
export async function installKinds(cluster: ControlPlane) {
  for (const each of [crd('Gadget', 'Cluster'), crd('Widget')]) await post(cluster, each);
  await until('the CRDs', async () => (await cluster.call('GET', WIDGETS)).status === 200);
}
