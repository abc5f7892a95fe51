// Small valid objects, for tests to vary.

export const OPERATOR = 'operator.kubeadm.x-k8s.io';
export const OS = 'kubernetes.io/os';
export const BETA_OS = 'beta.kubernetes.io/os';

export function job(name: string | undefined, { pod = {}, spec = {}, metadata = {}, template = {} } = {}) {
  const containers = [{ name: 'main', image: 'busybox' }];
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name, ...metadata },
    spec: { template: { ...template, spec: { restartPolicy: 'Never', containers, ...pod } }, ...spec },
  };
}

export function requiredAffinity(...terms: object[][]) {
  const nodeSelectorTerms = terms.map((matchExpressions) => ({ matchExpressions }));
  return { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
}

export function operation(name: string, spec: object = { upgrade: { kubernetesVersion: 'v1.34.3' } }, labels?: object) {
  return { apiVersion: `${OPERATOR}/v1alpha1`, kind: 'Operation', metadata: { name, labels }, spec };
}

export function taskGroup(name: string | undefined, { kind = 'TaskGroup', owner = '', metadata = {}, spec = {} } = {}) {
  return {
    apiVersion: `${OPERATOR}/v1alpha1`,
    kind,
    metadata: { name, ...(owner && { labels: { [`${OPERATOR}/operation`]: owner } }), ...metadata },
    spec: { template: { spec: { commands: [{ pass: {} }] } }, ...spec },
  };
}

export function nodeGroup(name: string, nodeType = 'CloudEphemeral', bounds = { minPerZone: 1, maxPerZone: 5 }) {
  const cloudInstances = { ...bounds, classReference: { kind: 'OpenStackInstanceClass', name: 'small' } };
  const spec = { nodeType, ...(nodeType === 'CloudEphemeral' && { cloudInstances }) };
  return { apiVersion: 'deckhouse.io/v1', kind: 'NodeGroup', metadata: { name }, spec };
}

/** A node with room for any number of pods. Without `os` it has neither OS label. */
export function node(name: string, os?: string, { labels = {}, taints = [] as object[], kubeletVersion = '' } = {}) {
  const capacity = { cpu: '64', memory: '256Gi', pods: '1000' };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { ...(os && { [OS]: os, [BETA_OS]: os }), 'kubernetes.io/hostname': name, ...labels } },
    spec: { taints },
    status: { capacity, allocatable: capacity, nodeInfo: { kubeletVersion } },
  };
}

interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name?: string; namespace?: string };
}

const NAMESPACED = [
  'Job',
  'CronJob',
  'ConfigMap',
  'Role',
  'RoleBinding',
  'ServiceAccount',
  'Pod',
  'Deployment',
  'ReplicaSet',
  'StatefulSet',
  'DaemonSet',
  'PersistentVolumeClaim',
  'Event',
];

export function collectionPath({ apiVersion, kind, metadata }: Manifest) {
  const namespace = NAMESPACED.includes(kind) ? `/namespaces/${metadata.namespace ?? 'default'}` : '';
  const plural = kind.toLowerCase() + (kind.endsWith('s') ? 'es' : 's');
  return `${apiVersion === 'v1' ? '/api' : '/apis'}/${apiVersion}${namespace}/${plural}`;
}

export function objectPath(object: Manifest) {
  return `${collectionPath(object)}/${object.metadata.name}`;
}

/** The AdmissionReview for a CREATE or, given `oldObject`, an UPDATE. */
export function review(object: Manifest, more: { oldObject?: unknown; [field: string]: unknown } = {}) {
  const [version, group = ''] = object.apiVersion.split('/').reverse();
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: {
      uid: 'c0ffee00-0000-4000-8000-000000000001',
      kind: { group, version, kind: object.kind },
      name: typeof object.metadata?.name === 'string' ? object.metadata.name : undefined,
      namespace:
        NAMESPACED.includes(object.kind) || object.metadata?.namespace
          ? (object.metadata?.namespace ?? 'default')
          : undefined,
      operation: more.oldObject ? 'UPDATE' : 'CREATE',
      userInfo: { username: 'jane', groups: ['devs'] },
      object,
      ...more,
    },
  };
}
