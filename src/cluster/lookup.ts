// What the sources that ask an API server for one object have in common.

import { type Lookup, MISSING, type ObjectRef } from '../kube/cluster-state.ts';
import type { JsonObject } from '../kube/json.ts';
import { apiVersionOf, type Resource } from '../kube/kinds.ts';
import { isPathSegment } from './api.ts';

/** As an Accept header, asks for an object's metadata alone. */
export const METADATA_ONLY = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1, application/json';

export interface Scope {
  name: string;
  namespace?: string;
}

function scopeOf({ name, namespace }: ObjectRef, { namespaced }: Resource): Scope {
  return namespaced ? { name, namespace } : { name };
}

export function resourceAttributes(object: ObjectRef, resource: Resource): JsonObject {
  return { group: resource.group, version: resource.version, resource: resource.plural, ...scopeOf(object, resource) };
}

/** `resource` is undefined for a kind that the cluster does not serve. */
export async function lookUp(
  wanted: ObjectRef,
  resource: Resource | undefined,
  read: (resource: Resource, scope: Scope) => Promise<JsonObject | undefined>,
): Promise<Lookup> {
  if (resource?.namespaced && !wanted.namespace) return { state: 'namespaced' };
  if (!resource || ![wanted.name, wanted.namespace ?? ''].every(isPathSegment)) return MISSING;
  const object = await read(resource, scopeOf(wanted, resource));
  return object ? { state: 'found', object: { ...object, apiVersion: apiVersionOf(resource) } } : MISSING;
}
