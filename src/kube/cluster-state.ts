import { at, type Json, type JsonObject } from './json.ts';
import { without, withValue } from './json-edit.ts';
import type { GroupKind } from './kinds.ts';
import { MANAGED_FIELDS } from './managed-fields.ts';
import { annotationOf, LABELS, NAMESPACE_NAME_LABEL, nameOf } from './metadata.ts';
import type { NodeIndex } from './node-index.ts';
import { equals, labelRequirements, type Requirement } from './selectors.ts';
import { type Toleration, tolerationsOf } from './taints.ts';
import type { ClusterVersion } from './version.ts';

/** What a namespace or a RuntimeClass adds to each of its pods. */
export interface PodDefaults {
  requirements: Requirement[];
  tolerations: Toleration[];
}

export interface NamespaceInfo extends PodDefaults {
  object: JsonObject;
}

export interface User {
  username?: string;
  uid?: string;
  groups?: string[];
  extra?: Record<string, string[]>;
}

/** On whose behalf a look-up is made, and how long it may take from now. With no `user`, on the webhook's own. */
export interface Requester {
  user?: User;
  timeoutMs: number;
}

export interface ObjectRef extends GroupKind {
  name: string;
  /** The namespace of the object that asks; absent when that object is cluster-scoped. */
  namespace: string | undefined;
  /** An object of this name with another uid counts as missing. */
  uid?: string;
  metadataOnly?: boolean;
}

/** `missing` also stands for an owner that the requester may not get, so that no rule can tell the two apart. */
export type Lookup = { state: 'found'; object: JsonObject } | { state: 'missing' } | { state: 'namespaced' };

export const MISSING: Lookup = { state: 'missing' };

/** All that rules know of a cluster. Look-ups that get no answer reject with a `LookupError`. */
export interface ClusterState {
  version(): ClusterVersion;
  nodes(): NodeIndex;
  /** Absent when the namespace should exist but is not known yet. */
  namespace(name: string): Promise<NamespaceInfo | undefined>;
  runtimeClass(name: string): PodDefaults | undefined;
  /** The operating systems of the nodes that hold an image. */
  systemsHolding(image: string): ReadonlySet<string>;
  /** With the webhook's own rights. A result that `lasts` also serves the requests that follow within seconds. */
  read(object: ObjectRef, timeoutMs: number, lasts?: (object: JsonObject) => boolean): Promise<JsonObject | undefined>;
  owner(query: ObjectRef, requester: Requester): Promise<Lookup>;
  mayUpdateFinalizers(owner: ObjectRef, requester: Requester): Promise<boolean>;
}

/** The cluster gave no answer; trying again may work. The message is fit to show to the requester. */
export class LookupError extends Error {}

/** The caller of a command may not read what a rule needs, which is no fault of the cluster's. */
export class ForbiddenLookup extends LookupError {}

const NAMESPACE_SELECTORS = ['scheduler.alpha.kubernetes.io/node-selector', 'openshift.io/node-selector'];

export function namespaceInfo(namespace: JsonObject): NamespaceInfo {
  const requirements = NAMESPACE_SELECTORS.flatMap((key) => annotationOf(namespace, key)?.split(',') ?? [])
    .map((pair) => pair.split('=').map((part) => part.trim()))
    .flatMap(([key, value = '']) => (key ? [equals(key, value)] : []));
  // The API server gives every namespace this label, but one from a file may lack it.
  const named = withValue(namespace, [...LABELS, NAMESPACE_NAME_LABEL], nameOf(namespace) ?? '') ?? namespace;
  return { requirements, tolerations: [], object: without(named, MANAGED_FIELDS) };
}

export function runtimeClassDefaults(runtimeClass: Json): PodDefaults {
  const scheduling = at(runtimeClass, ['scheduling']);
  return { requirements: labelRequirements(scheduling, ['nodeSelector']), tolerations: tolerationsOf(scheduling) };
}
