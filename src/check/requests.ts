// The request that each input stands for.

import { randomUUID } from 'node:crypto';
import { printable } from '../kube/format.ts';
import type { JsonObject, Path } from '../kube/json.ts';
import { hasKind, keyOf, nameOf, namespaceOf } from '../kube/metadata.ts';
import { type AdmissionRequest, MalformedReview, readReview } from '../kube/review.ts';
import { lineOf } from '../manifest/document.ts';
import type { Manifest } from '../manifest/manifests.ts';
import type { PolicySet } from '../policy/compile.ts';
import type { Target } from '../policy/rule.ts';
import { resourceFor } from './resources.ts';

export const REVIEWED_OBJECT: Path = ['request', 'object'];

export interface RequestOptions {
  policies: PolicySet;
  user?: string;
  /** For a manifest that names none. */
  namespace: string;
  /** What is known of kinds that the rules name only by their resource. */
  resources?: readonly Target[];
}

export function isReview(object: JsonObject): boolean {
  return hasKind(object, { group: 'admission.k8s.io', kind: 'AdmissionReview' });
}

/** The groups that the API server puts a user in by itself. */
function groupsOf(user = ''): string[] {
  const namespace = /^system:serviceaccount:([^:]+):/.exec(user)?.[1];
  const ofAccounts = namespace ? ['system:serviceaccounts', `system:serviceaccounts:${namespace}`] : [];
  return [...ofAccounts, 'system:authenticated'];
}

/** A dry run, in which an owner that is missing may be yet to come, and so is only warned of. */
export function creation(object: JsonObject, options: RequestOptions): AdmissionRequest {
  const { policies, user, namespace, resources = [] } = options;
  const { group, version, kind, plural, namespaced } = resourceFor(object, [...policies.targets, ...resources]);
  return {
    uid: randomUUID(),
    kind: { group, version, kind },
    resource: { group, version, resource: plural },
    name: nameOf(object),
    namespace: namespaced ? (namespaceOf(object) ?? namespace) : undefined,
    operation: 'CREATE',
    userInfo: { username: user, groups: groupsOf(user) },
    object,
    dryRun: true,
  };
}

export function identityOf(object: JsonObject, options: RequestOptions): string {
  const { kind, namespace, name } = creation(object, options);
  return keyOf(kind, namespace, name);
}

export function mistakeIn(manifest: Manifest, field: Path, cause: string): Error {
  return new Error(printable(`${manifest.source.name}:${lineOf(manifest.source, manifest, field)}: ${cause}`));
}

/** A saved review holds an object that the API server has already prepared. */
export function savedRequest(manifest: Manifest): AdmissionRequest {
  try {
    return { ...readReview(manifest.object), dryRun: true };
  } catch (error) {
    if (!(error instanceof MalformedReview)) throw error;
    throw mistakeIn(manifest, ['request'], error.message);
  }
}
