// Which nodes the scheduler could give a pod, if they had room. Its tests are intersected node by node.

import { type Json, listAt, type Path, textAt } from '../../../kube/json.ts';
import type { NodeIndex, NodeSet } from '../../../kube/node-index.ts';
import { specialRequests } from '../../../kube/quantity.ts';
import { eligibleNodes, type Placement } from '../../../kube/scheduling.ts';
import type { Attributes } from '../../rule.ts';
import { claimingVolumes, nodesForVolumes } from './volumes.ts';
import type { Workload } from './workload.ts';

const POD_AFFINITY: Path = ['affinity', 'podAffinity', 'requiredDuringSchedulingIgnoredDuringExecution'];

export interface Fit {
  /** The nodes that meet its selectors and affinity. */
  eligible: NodeSet;
  /** Those of them that pass every other test too. */
  usable: NodeSet;
  /** What ruled out the last node of the OS in question, if something did. */
  obstacle?: 'constraints' | 'taints' | 'resources' | 'topology' | 'volume';
  /** Why the pod may yet turn out to need a node of another OS. */
  unsettled?: 'volume' | 'pod-affinity' | 'scheduling-gate';
}

function topologyKeys(terms: readonly Json[]): string[] {
  return terms.map((term) => textAt(term, ['topologyKey'])).filter((key) => key !== undefined);
}

/** `own` are the nodes of the OS in question. Where no other node fits, nothing is at stake and no claim is read. */
export async function fitOf(
  { spec }: Workload,
  placement: Placement,
  [nodes, own]: [NodeIndex, NodeSet],
  attributes: Attributes,
): Promise<Fit> {
  const eligible = eligibleNodes(nodes, placement);
  const fit: Fit = { eligible, usable: eligible, obstacle: eligible & own ? undefined : 'constraints' };
  const narrow = (obstacle: Fit['obstacle'], set: NodeSet): void => {
    fit.usable &= set;
    if (!(fit.usable & own)) fit.obstacle ??= obstacle;
  };
  narrow('taints', nodes.tolerated(eligible, placement.tolerations));
  if (!(fit.usable & ~own)) return fit;

  for (const [name, amount] of specialRequests(spec)) narrow('resources', nodes.offering(name, amount));
  const peerKeys = topologyKeys(listAt(spec, POD_AFFINITY));
  const spreads = listAt(spec, ['topologySpreadConstraints']).filter(
    (each) => textAt(each, ['whenUnsatisfiable']) !== 'ScheduleAnyway',
  );
  for (const key of [...peerKeys, ...topologyKeys(spreads)])
    narrow('topology', nodes.matching([{ key, operator: 'Exists', values: [] }]));

  const volumes = claimingVolumes(spec);
  const withVolumes =
    volumes.length && fit.usable & ~own ? await nodesForVolumes(volumes, nodes, attributes) : nodes.all;
  narrow('volume', withVolumes ?? nodes.all);
  if (!(fit.usable & ~own)) return fit;

  if (withVolumes === undefined) fit.unsettled = 'volume';
  else if (peerKeys.some((key) => nodes.hasDomainWithout(key, fit.usable, fit.usable & own)))
    fit.unsettled = 'pod-affinity';
  // Whoever lifts a gate, such as a queue, may first add a selector, and our affinity could not be taken back then.
  else if (listAt(spec, ['schedulingGates']).length) fit.unsettled = 'scheduling-gate';
  return fit;
}
