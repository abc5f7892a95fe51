import { at, type Json, textAt, textEntriesAt } from './json.ts';
import { LABELS, nameOf } from './metadata.ts';
import { specialResources } from './quantity.ts';
import type { Requirement } from './selectors.ts';
import { lastingTaints, type Taint, type Toleration, tolerates } from './taints.ts';

/** All that the rules read of a node. */
export interface NodeInfo {
  name: string;
  labels: [string, string][];
  taints: Taint[];
  /** What it can allocate, but for CPU, memory and pods. */
  resources: Map<string, number>;
  kubeletVersion: string | undefined;
}

/** Stands for `matchFields` on a node's name. No label key holds a space. */
export const NODE_NAME_KEY = 'field metadata.name';

/**
 * A set of nodes, one bit each, so that `&` and `|` weigh 5,000 nodes in a fraction of a microsecond.
 * A scan of the nodes would cost more than the rest of an admission. The empty set is `0n`.
 */
export type NodeSet = bigint;

export interface NodeIndex {
  all: NodeSet;
  /** The nodes that meet every requirement. */
  matching(requirements: readonly Requirement[]): NodeSet;
  /** Those of the candidates whose every taint is tolerated. */
  tolerated(candidates: NodeSet, tolerations: readonly Toleration[]): NodeSet;
  taintsOn(some: NodeSet): Taint[];
  /** The nodes that can allocate this much of a resource. */
  offering(resource: string, amount: number): NodeSet;
  /** Whether, among the candidates, some value of a topology key has none of the `wanted` nodes. */
  hasDomainWithout(key: string, candidates: NodeSet, wanted: NodeSet): boolean;
}

export function nodeInfo(node: Json): NodeInfo {
  return {
    name: nameOf(node) ?? '',
    labels: textEntriesAt(node, LABELS),
    taints: lastingTaints(node),
    resources: specialResources(at(node, ['status', 'allocatable'])),
    kubeletVersion: textAt(node, ['status', 'nodeInfo', 'kubeletVersion']),
  };
}

const MAX_OFFERS = 100;

/** The positions of some nodes. Most are never asked for, so the set is made on first use. */
interface Members {
  positions: number[];
  set?: NodeSet;
}

interface LabelMembers extends Members {
  byValue: Map<string, Members>;
}

function setOf(members: Members | undefined): NodeSet {
  if (!members) return 0n;
  members.set ??= members.positions.reduce((set, position) => set | (1n << BigInt(position)), 0n);
  return members.set;
}

function join<T extends Members>(groups: Map<string, T>, key: string, position: number, create: () => T): T {
  const group = groups.get(key) ?? create();
  groups.set(key, group);
  group.positions.push(position);
  return group;
}

function withAnyValue(label: LabelMembers | undefined, values: readonly string[]): NodeSet {
  return values.reduce((set, value) => set | setOf(label?.byValue.get(value)), 0n);
}

function withInteger(label: LabelMembers | undefined, fits: (value: number) => boolean): NodeSet {
  const values = [...(label?.byValue.keys() ?? [])];
  return withAnyValue(
    label,
    values.filter((value) => /^[-+]?\d+$/.test(value) && fits(Number(value))),
  );
}

function meeting({ operator, values }: Requirement, label: LabelMembers | undefined, all: NodeSet): NodeSet {
  switch (operator) {
    case 'In':
      return withAnyValue(label, values);
    case 'NotIn':
      return all ^ withAnyValue(label, values);
    case 'Exists':
      return setOf(label);
    case 'DoesNotExist':
      return all ^ setOf(label);
    case 'Gt':
      return withInteger(label, (value) => value > Number(values[0]));
    case 'Lt':
      return withInteger(label, (value) => value < Number(values[0]));
    default:
      return 0n;
  }
}

export function indexNodes(nodes: readonly NodeInfo[]): NodeIndex {
  const labels = new Map<string, LabelMembers>();
  const taints = new Map<string, Members & { taint: Taint }>();
  nodes.forEach((node, position) => {
    for (const [key, value] of [...node.labels, [NODE_NAME_KEY, node.name] as const]) {
      const label = join(labels, key, position, () => ({ positions: [], byValue: new Map() }));
      join(label.byValue, value, position, () => ({ positions: [] }));
    }
    for (const taint of node.taints) join(taints, JSON.stringify(taint), position, () => ({ positions: [], taint }));
  });
  const all = (1n << BigInt(nodes.length)) - 1n;
  const offers = new Map<string, NodeSet>();
  const tainted = [...taints.values()];

  return {
    all,
    matching: (requirements) =>
      requirements.reduce((set, each) => set && set & meeting(each, labels.get(each.key), all), all),
    taintsOn: (some) => tainted.filter((members) => setOf(members) & some).map(({ taint }) => taint),
    offering(resource, amount) {
      const key = `${resource} ${amount}`;
      if (offers.size >= MAX_OFFERS) offers.clear();
      const set =
        offers.get(key) ??
        setOf({
          positions: [...nodes.keys()].filter((position) => (nodes[position]?.resources.get(resource) ?? 0) >= amount),
        });
      offers.set(key, set);
      return set;
    },
    hasDomainWithout: (key, candidates, wanted) =>
      [...(labels.get(key)?.byValue.values() ?? [])].some(
        (domain) => setOf(domain) & candidates && !(setOf(domain) & wanted),
      ),
    tolerated(candidates, tolerations) {
      const accepts = (taint: Taint): boolean => tolerations.some((toleration) => tolerates(toleration, taint));
      const barred = tainted.reduce((set, members) => (accepts(members.taint) ? set : set | setOf(members)), 0n);
      return candidates ^ (candidates & barred);
    },
  };
}
