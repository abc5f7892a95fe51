/** A resource of the Kubernetes API. The core group is the empty string. */
export interface Resource {
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

export interface GroupKind {
  group: string;
  kind: string;
}

/** What the rules call a kind. Both of the kubeadm operator's group kinds are a `TaskGroup`. */
export type Family = 'Job' | 'TaskGroup' | 'NodeGroup' | 'Operation';

const operator = { group: 'operator.kubeadm.x-k8s.io', version: 'v1alpha1', namespaced: false };

export const OPERATION: Resource = { ...operator, kind: 'Operation', plural: 'operations' };

export const RESOURCES: Readonly<Record<Family, readonly Resource[]>> = {
  Job: [{ group: 'batch', version: 'v1', kind: 'Job', plural: 'jobs', namespaced: true }],
  TaskGroup: [
    { ...operator, kind: 'TaskGroup', plural: 'taskgroups' },
    { ...operator, kind: 'RuntimeTaskGroup', plural: 'runtimetaskgroups' },
  ],
  NodeGroup: [{ group: 'deckhouse.io', version: 'v1', kind: 'NodeGroup', plural: 'nodegroups', namespaced: false }],
  Operation: [OPERATION],
};

export const FAMILIES = Object.keys(RESOURCES) as readonly Family[];

export function sameKind(a: GroupKind, b: GroupKind): boolean {
  return a.kind === b.kind && a.group === b.group;
}

export function familyOf(kind: GroupKind): Family | undefined {
  return FAMILIES.find((family) => RESOURCES[family].some((resource) => sameKind(resource, kind)));
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** Reads `Kind.group`, or a bare `Kind` of the core group. */
export function parseGroupKind(text: string): GroupKind {
  const [kind = '', ...group] = text.split('.');
  return { kind, group: group.join('.') };
}

export function formatGroupKind({ kind, group }: GroupKind): string {
  return group ? `${kind}.${group}` : kind;
}
