// Signs that a workload may need the other OS. None is certain, so each only keeps us from choosing.

import { at, type Json, listAt, type Path, textAt } from '../../../kube/json.ts';
import type { NodeIndex, NodeSet } from '../../../kube/node-index.ts';
import { findRequirement, type Placement, termRequirements } from '../../../kube/scheduling.ts';
import { meets } from '../../../kube/selectors.ts';
import { type Toleration, tolerates } from '../../../kube/taints.ts';
import type { Attributes } from '../../rule.ts';
import { namesOs, WINDOWS_OPTIONS, wantsWindowsBuild } from './statements.ts';
import { imagesOf, type Workload } from './workload.ts';

const WINDOWS_IMAGE = /^mcr\.microsoft\.com\/windows($|[/:@])|nanoserver|servercore|ltsc20\d\d/i;
const WINDOWS_TAINT = /windows|^win(\d+)?$/i;
const DRIVE_PATH = /^[a-z]:[\\/]/i;
const WINDOWS_COMMAND = /\.(exe|cmd|bat)$|^(cmd|powershell)$/i;
const PREFERRED: Path = ['affinity', 'nodeAffinity', 'preferredDuringSchedulingIgnoredDuringExecution'];

export interface Hint {
  /** As a message names it. */
  by: string;
  evidence: string;
}

/** The OS that we are about to choose, and the nodes on either side of that choice. */
export interface Sides {
  os: string;
  otherOs: string;
  own: NodeSet;
  other: NodeSet;
}

export function windowsImageOf(workload: Workload): string | undefined {
  return imagesOf(workload).find((image) => WINDOWS_IMAGE.test(image));
}

function usesWindowsPaths(container: Json): boolean {
  const [program] = listAt(container, ['command']);
  const isDrivePath = (text: Json | undefined): boolean => typeof text === 'string' && DRIVE_PATH.test(text);
  return (
    (typeof program === 'string' && WINDOWS_COMMAND.test(program)) ||
    isDrivePath(at(container, ['workingDir'])) ||
    listAt(container, ['command']).some(isDrivePath) ||
    listAt(container, ['args']).some(isDrivePath) ||
    listAt(container, ['volumeMounts']).some((mount) => isDrivePath(at(mount, ['mountPath'])))
  );
}

function windowsHint({ spec, containers }: Workload, placement: Placement): Hint | undefined {
  if (placement.tolerations.some(({ key, value }) => WINDOWS_TAINT.test(key) || WINDOWS_TAINT.test(value))) {
    return { by: 'a toleration', evidence: 'toleration' };
  }
  if ([spec, ...containers].some((holder) => at(holder, WINDOWS_OPTIONS)))
    return { by: 'windowsOptions', evidence: 'windows-options' };
  if (findRequirement(placement, wantsWindowsBuild)) return { by: 'an affinity term', evidence: 'windows-build' };
  const hasDrive = listAt(spec, ['volumes']).some((volume) =>
    DRIVE_PATH.test(textAt(volume, ['hostPath', 'path']) ?? ''),
  );
  return hasDrive || containers.some(usesWindowsPaths) ? { by: 'a path or command', evidence: 'path' } : undefined;
}

function prefersOther({ spec }: Workload, nodes: NodeIndex, { os, otherOs, own, other }: Sides): boolean {
  return listAt(spec, PREFERRED).some((term) => {
    const requirements = termRequirements(at(term, ['preference']));
    if (requirements.some((each) => namesOs(each) && meets(each, otherOs) && !meets(each, os))) return true;
    if (otherOs === 'windows' && requirements.some(wantsWindowsBuild)) return true;
    const preferred = requirements.length ? nodes.matching(requirements) : 0n;
    return Boolean(preferred & other) && !(preferred & own);
  });
}

/** A toleration with no key, as most DaemonSets have, says nothing about any one taint. */
function toleratesOnlyOther(tolerations: readonly Toleration[], nodes: NodeIndex, { own, other }: Sides): boolean {
  const theirs = nodes.taintsOn(other);
  if (!theirs.length) return false;
  const ours = nodes.taintsOn(own);
  return tolerations.some(
    (each) =>
      each.key && theirs.some((taint) => tolerates(each, taint)) && !ours.some((taint) => tolerates(each, taint)),
  );
}

export function findHint(
  workload: Workload,
  placement: Placement,
  sides: Sides,
  { cluster }: Attributes,
): Hint | undefined {
  const nodes = cluster.nodes();
  const hint = sides.otherOs === 'windows' ? windowsHint(workload, placement) : undefined;
  if (hint) return hint;
  if (findRequirement(placement, (each) => namesOs(each) && !meets(each, sides.os)))
    return { by: 'an affinity term', evidence: 'constraints' };
  if (prefersOther(workload, nodes, sides)) return { by: 'a preferred affinity', evidence: 'preferred-affinity' };
  if (!sides.other) return undefined;
  if (toleratesOnlyOther(placement.tolerations, nodes, sides)) return { by: 'a toleration', evidence: 'toleration' };
  const isHeldOnlyByOther = imagesOf(workload)
    .map(cluster.systemsHolding)
    .some((systems) => systems.has(sides.otherOs) && !systems.has(sides.os));
  return isHeldOnlyByOther ? { by: 'an image that only those nodes hold', evidence: 'node-images' } : undefined;
}
