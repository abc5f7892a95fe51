// What a policy's expressions see: the names, their types, and the API server's own view of a request and a namespace.

import { at, isObject, type Json, type JsonObject } from '../../kube/json.ts';
import type { AdmissionRequest } from '../../kube/review.ts';
import type { Declarations } from '../cel/check.ts';
import { DYN, objectType, typeOf } from '../cel/types.ts';

const KIND = objectType('kubernetes.GroupVersionKind', { group: 'string', version: 'string', kind: 'string' });
const RESOURCE = objectType('kubernetes.GroupVersionResource', {
  group: 'string',
  version: 'string',
  resource: 'string',
});
const REQUEST = objectType('kubernetes.AdmissionRequest', {
  kind: KIND,
  resource: RESOURCE,
  subResource: 'string',
  requestKind: KIND,
  requestResource: RESOURCE,
  requestSubResource: 'string',
  name: 'string',
  namespace: 'string',
  operation: 'string',
  userInfo: objectType('kubernetes.UserInfo', {
    username: 'string',
    uid: 'string',
    groups: 'list<string>',
    extra: 'map<string, list<string>>',
  }),
  dryRun: 'bool',
  options: 'dyn',
});

const NAMESPACE_METADATA = {
  name: 'string',
  generateName: 'string',
  namespace: 'string',
  labels: 'map<string, string>',
  annotations: 'map<string, string>',
  UID: 'string',
  creationTimestamp: 'timestamp',
  deletionGracePeriodSeconds: 'int',
  deletionTimestamp: 'timestamp',
  generation: 'int',
  resourceVersion: 'string',
  finalizers: 'list<string>',
};
const CONDITION = objectType('kubernetes.NamespaceCondition', {
  status: 'string',
  type: 'string',
  lastTransitionTime: 'timestamp',
  message: 'string',
  reason: 'string',
});
const NAMESPACE = objectType('kubernetes.Namespace', {
  metadata: objectType('kubernetes.NamespaceMetadata', NAMESPACE_METADATA),
  spec: objectType('kubernetes.NamespaceSpec', { finalizers: 'list<string>' }),
  status: objectType('kubernetes.NamespaceStatus', { conditions: typeOf('list', CONDITION), phase: 'string' }),
});

export function declarationsFor(hasParams: boolean): Declarations {
  const names = {
    object: DYN,
    oldObject: DYN,
    request: REQUEST,
    namespaceObject: NAMESPACE,
    ...(hasParams && { params: DYN }),
  };
  return new Map(Object.entries(names));
}

function pick(object: Json | undefined, fields: Iterable<string>): JsonObject {
  const picked: JsonObject = {};
  for (const field of fields) {
    const value = at(object, [field]) ?? '';
    if (value !== '') picked[field] = value;
  }
  return picked;
}

export function requestInput(request: AdmissionRequest): JsonObject {
  const { kind, resource = null } = request;
  return {
    requestKind: kind,
    requestResource: resource,
    dryRun: false,
    ...pick(request as JsonObject, REQUEST.fields?.keys() ?? []),
  } as JsonObject;
}

export function namespaceInput({ metadata, spec, status }: JsonObject): JsonObject {
  return {
    metadata: pick(metadata, ['uid', ...Object.keys(NAMESPACE_METADATA)]),
    spec: isObject(spec) ? spec : {},
    status: isObject(status) ? status : {},
  };
}
