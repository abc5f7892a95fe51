import { createHash } from 'node:crypto';
import { at, isAbsent, type Json, listAt, type Path, textAt } from './json.ts';
import { formatGroupKind, type GroupKind, kindOf, sameKind } from './kinds.ts';

export const LABELS: Path = ['metadata', 'labels'];
export const ANNOTATIONS: Path = ['metadata', 'annotations'];
export const OWNER_REFERENCES: Path = ['metadata', 'ownerReferences'];
export const TEMPLATE_LABELS: Path = ['spec', 'template', 'metadata', 'labels'];
export const SELECTOR: Path = ['spec', 'selector'];
export const SELECTOR_LABELS: Path = [...SELECTOR, 'matchLabels'];

export const NAMESPACE_NAME_LABEL = 'kubernetes.io/metadata.name';

/** Our markers: the rules that changed an object, and the paths that they added. */
export const MUTATED_BY = 'kube-usher.io/mutated-by';
export const ADDED = 'kube-usher.io/added';

const MAX_LABEL_VALUE = 63;
const HASH_LENGTH = 8;
const LABEL_NAME = /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
const DNS_SUBDOMAIN = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

export function nameOf(object: Json | undefined): string | undefined {
  return textAt(object, ['metadata', 'name']);
}

export function namespaceOf(object: Json | undefined): string | undefined {
  return textAt(object, ['metadata', 'namespace']);
}

/** Tells one object from all others in a cluster. */
export function keyOf(kind: GroupKind, namespace: string | undefined, name: string | undefined): string {
  return `${formatGroupKind(kind)}/${namespace ?? ''}/${name}`;
}

export function uidOf(object: Json | undefined): string | undefined {
  return textAt(object, ['metadata', 'uid']);
}

export function annotationOf(object: Json | undefined, key: string): string | undefined {
  return textAt(at(object, ANNOTATIONS), [key]);
}

export function isBeingDeleted(object: Json | undefined): boolean {
  return !isAbsent(at(object, ['metadata', 'deletionTimestamp']));
}

export function controllerOf(object: Json | undefined): Json | undefined {
  return listAt(object, OWNER_REFERENCES).find((reference) => at(reference, ['controller']) === true);
}

/** Whether an object, or a reference to one, is of this kind. */
export function hasKind(object: Json | undefined, kind: GroupKind): boolean {
  return sameKind(kindOf(object), kind);
}

export function isDnsSubdomain(text: string): boolean {
  return DNS_SUBDOMAIN.test(text);
}

export function isValidLabel(key: string, value: string): boolean {
  const slash = key.indexOf('/');
  const prefixIsValid = slash < 0 || isDnsSubdomain(key.slice(0, slash));
  return prefixIsValid && LABEL_NAME.test(key.slice(slash + 1)) && (value === '' || LABEL_NAME.test(value));
}

/** A name may be four times as long as a label value. The hash keeps two names that start alike apart. */
export function asLabelValue(name: string): string {
  if (name.length <= MAX_LABEL_VALUE) return name;
  const hash = createHash('sha256').update(name).digest('hex').slice(0, HASH_LENGTH);
  return `${name.slice(0, MAX_LABEL_VALUE - HASH_LENGTH - 1)}-${hash}`;
}
