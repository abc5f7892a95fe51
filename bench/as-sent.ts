// Dresses objects as an API server sends them to a webhook: with defaults, managedFields and the review's other fields.

import { randomUUID } from 'node:crypto';
import { job, review } from '../test/harness/objects.ts';

const TIME = '2024-05-15T15:01:15Z';

function fieldsOf(value: unknown): object {
  if (Array.isArray(value)) {
    const named = value.filter((entry) => entry.name);
    return Object.fromEntries(
      named.map((entry) => [`k:${JSON.stringify({ name: entry.name })}`, { '.': {}, ...fieldsOf(entry) }]),
    );
  }
  if (typeof value !== 'object' || !value) return {};
  const entries = Object.entries(value).filter(([, inner]) => inner !== undefined);
  return Object.fromEntries(entries.map(([key, inner]) => [`f:${key}`, key === 'nodeSelector' ? {} : fieldsOf(inner)]));
}

/** As `kubectl create` or, with `applied`, a client-side apply leaves it. */
export function managed<T extends { apiVersion: string; metadata: object; spec: object }>(
  object: T,
  applied = false,
): T {
  const lastApplied = { annotations: { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(object) } };
  const { apiVersion, spec } = object;
  const entry = {
    manager: 'kubectl',
    operation: 'Update',
    apiVersion,
    time: TIME,
    fieldsType: 'FieldsV1',
    fieldsV1: fieldsOf({ spec }),
  };
  return { ...object, metadata: { ...object.metadata, ...(applied && lastApplied), managedFields: [entry] } };
}

export function defaultedJob(name: string, { containers = 1, variables = 0, pod = {} } = {}) {
  const container = (index: number): object => ({
    name: `step-${index}`,
    image: 'busybox',
    env: variables
      ? Array.from({ length: variables }, (_, n) => ({ name: `SETTING_${n}`, value: `value-${index}-${n}` }))
      : undefined,
    resources: {},
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
    imagePullPolicy: 'Always',
  });
  const podDefaults = {
    terminationGracePeriodSeconds: 30,
    dnsPolicy: 'ClusterFirst',
    securityContext: {},
    schedulerName: 'default-scheduler',
  };
  return job(name, {
    metadata: { namespace: 'default' },
    spec: { parallelism: 1, completions: 1, backoffLimit: 6, completionMode: 'NonIndexed', suspend: false },
    pod: { containers: Array.from({ length: containers }, (_, index) => container(index)), ...podDefaults, ...pod },
  });
}

export function sent(object: Parameters<typeof review>[0], more: Parameters<typeof review>[1] = {}): string {
  const whole = review(object, more);
  const { kind } = whole.request;
  const resource = { group: kind.group, version: kind.version, resource: `${kind.kind.toLowerCase()}s` };
  const options = {
    kind: 'CreateOptions',
    apiVersion: 'meta.k8s.io/v1',
    fieldManager: 'kubectl',
    fieldValidation: 'Strict',
  };
  const userInfo = {
    username: 'system:serviceaccount:shop:deployer',
    uid: randomUUID(),
    groups: ['system:serviceaccounts', 'system:authenticated'],
  };
  const request = {
    ...whole.request,
    uid: randomUUID(),
    resource,
    requestKind: kind,
    requestResource: resource,
    userInfo,
    dryRun: false,
    options,
  };
  return JSON.stringify({ ...whole, request });
}
