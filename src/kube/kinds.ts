import { type Json, textAt } from './json.ts';

/** The core group is the empty string. */
export interface GroupKind {
  group: string;
  kind: string;
}

/** A resource of the Kubernetes API. */
export interface Resource extends GroupKind {
  version: string;
  plural: string;
  namespaced: boolean;
}

/** Where the plural of a kind is not known, Kubernetes' own clients guess it in this way. */
export function guessPlural(kind: string): string {
  if (kind === 'Endpoints') return 'endpoints';
  return `${kind.toLowerCase().replace(/(s|x|z|ch|sh)$/, '$1e')}s`.replace(/([^aeiou])ys$/, '$1ies');
}

export function resourceOf(apiVersion: string, kind: string, namespaced = true): Resource {
  const version = apiVersion.slice(apiVersion.indexOf('/') + 1);
  return { group: groupOf(apiVersion), version, kind, plural: guessPlural(kind), namespaced };
}

export const JOB: Resource = resourceOf('batch/v1', 'Job');
export const CRON_JOB: Resource = resourceOf('batch/v1', 'CronJob');
export const POD: Resource = resourceOf('v1', 'Pod');
export const DAEMON_SET: Resource = resourceOf('apps/v1', 'DaemonSet');
export const NODE: Resource = resourceOf('v1', 'Node', false);
export const NAMESPACE: Resource = resourceOf('v1', 'Namespace', false);
export const RUNTIME_CLASS: Resource = resourceOf('node.k8s.io/v1', 'RuntimeClass', false);

export function sameKind(a: Partial<GroupKind>, b: GroupKind): boolean {
  return a.kind === b.kind && a.group === b.group;
}

/** A custom resource's group has a dot, and does not belong to Kubernetes. */
export function isBuiltIn({ group }: GroupKind): boolean {
  return !group.includes('.') || group.endsWith('.k8s.io');
}

function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** The kind of an object, or of a reference to one. */
export function kindOf(object: Json | undefined): GroupKind {
  return { group: groupOf(textAt(object, ['apiVersion']) ?? ''), kind: textAt(object, ['kind']) ?? '' };
}

export function apiVersionOf({ group, version }: Pick<Resource, 'group' | 'version'>): string {
  return group ? `${group}/${version}` : version;
}

/** As kubectl spells it, such as `jobs.batch`. */
export function resourceName({ plural, group }: Pick<Resource, 'group' | 'plural'>): string {
  return group ? `${plural}.${group}` : plural;
}

/** Reads `Kind.group`, or a bare `Kind` of the core group. */
export function parseGroupKind(text: string): GroupKind {
  const [kind = '', ...group] = text.split('.');
  return { kind, group: group.join('.') };
}

export function formatGroupKind({ kind, group }: GroupKind): string {
  return group ? `${kind}.${group}` : kind;
}
