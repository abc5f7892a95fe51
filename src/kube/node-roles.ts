import type { NodeIndex, NodeInfo, NodeSet } from './node-index.ts';
import { type ClusterVersion, hasRelease, parseVersion } from './version.ts';

export const ROLE_PREFIX = 'node-role.kubernetes.io/';
const CONTROL_PLANE = `${ROLE_PREFIX}control-plane`;
const RKE_CONTROL_PLANE = `${ROLE_PREFIX}controlplane`;
const MASTER = `${ROLE_PREFIX}master`;

/** The labels by which distributions mark a control-plane node, the preferred one first. */
export const CONTROL_PLANE_KEYS: readonly string[] = [CONTROL_PLANE, RKE_CONTROL_PLANE, MASTER];

export function nodesWithKey(nodes: NodeIndex, key: string): NodeSet {
  return nodes.matching([{ key, operator: 'Exists', values: [] }]);
}

export function controlPlaneNodes(nodes: NodeIndex): NodeSet {
  return CONTROL_PLANE_KEYS.reduce((set, key) => set | nodesWithKey(nodes, key), 0n);
}

export function controlPlaneKey(nodes: NodeIndex, version: ClusterVersion): string {
  return (
    CONTROL_PLANE_KEYS.find((key) => nodesWithKey(nodes, key)) ?? (hasRelease(version, 20) ? CONTROL_PLANE : MASTER)
  );
}

export function controlPlaneVersions(nodes: readonly NodeInfo[]): ClusterVersion[] {
  return nodes
    .filter(({ labels }) => labels.some(([key]) => CONTROL_PLANE_KEYS.includes(key)))
    .flatMap(({ kubeletVersion = '' }) => parseVersion(kubeletVersion) ?? []);
}
