// The OS of a workload that states none: what its image, its hints and the cluster's nodes allow.

import { show } from '../../../kube/format.ts';
import type { NodeIndex, NodeSet } from '../../../kube/node-index.ts';
import { findRequirement, type Placement } from '../../../kube/scheduling.ts';
import { equals } from '../../../kube/selectors.ts';
import { OS_KEYS } from '../../../kube/version.ts';
import { warn } from '../../field-checks.ts';
import type { Attributes, Violation } from '../../rule.ts';
import { type Fit, fitOf } from './fit.ts';
import { findHint, type Hint, type Sides, windowsImageOf } from './hints.ts';
import { OS_ANNOTATION } from './statements.ts';
import type { Workload } from './workload.ts';

/** The OS to give a workload and why or, with no `os`, why to give it none. */
export interface OsChoice {
  os?: string;
  reason: string;
  /** One word for what decided, by which records can be counted. */
  evidence?: string;
  /** The workload has chosen or opted out, so there is nothing to decide now or later. */
  isSettled?: boolean;
  /** It asks for something that cannot be done, and `violations` says so. */
  isMistake?: boolean;
  violations?: Violation[];
}

/** The OS that a workload gets unless something speaks against it, and the label that would say so. */
export interface Candidate {
  key: string;
  os: string;
  source: 'default' | 'namespace' | 'earlier' | 'image';
}

type Doubt = Required<Pick<OsChoice, 'reason' | 'evidence'>>;

/** Labels that nodes of any OS have, so that selecting by one is no sign of an OS. */
const NEUTRAL_LABEL = /^(beta\.)?kubernetes\.io\/arch$|^(topology|failure-domain\.beta)\.kubernetes\.io\//;

const UNSETTLED: Record<NonNullable<Fit['unsettled']>, string> = {
  volume: 'a volume claim is not bound yet',
  'pod-affinity': 'it must run beside other pods',
  'scheduling-gate': 'whoever lifts its scheduling gate may choose its nodes',
};

export function nodesRunning(nodes: NodeIndex, os: string, keys: readonly string[] = OS_KEYS): NodeSet {
  return keys.reduce((set, key) => set | nodes.matching([equals(key, os)]), 0n);
}

function obstacleText(obstacle: NonNullable<Fit['obstacle']>, { key, os }: Candidate): string {
  const node = `node with ${key}=${os}`;
  if (obstacle === 'taints') return `it tolerates no ${node}, but can run on another`;
  const lacks = {
    constraints: 'meets its constraints',
    resources: 'offers the resources that it needs',
    topology: 'has its topology keys',
    volume: 'can have its volumes',
  };
  return `no ${node} ${lacks[obstacle]}`;
}

/** Whether it is the workload that rules out the candidate's nodes, and not that all of them are scaled to zero. */
function isOwnDoing({ obstacle }: Fit, placement: Placement, openNodes: NodeSet | undefined): boolean {
  if (openNodes || (obstacle !== 'constraints' && obstacle !== 'taints')) return true;
  return findRequirement(placement, ({ key }) => !NEUTRAL_LABEL.test(key)) !== undefined;
}

/** Why the candidate might leave the workload with nowhere to run. */
function strandingRisk(fit: Fit, candidate: Candidate, ownDoing: boolean): Doubt | undefined {
  const { obstacle, usable, unsettled } = fit;
  const { source } = candidate;
  // Constraints that no node meets may name a pool that is scaled to zero, whose OS we cannot know.
  const strands = usable || (obstacle === 'constraints' && source !== 'namespace') || source === 'image';
  // Someone meant a namespace's OS, and may have edited an earlier one, so they hold while no such node exists.
  const holds = (source === 'namespace' || source === 'earlier') && !ownDoing;
  if (obstacle && strands && !holds)
    return { reason: `the label might strand it: ${obstacleText(obstacle, candidate)}`, evidence: obstacle };
  return unsettled && { reason: `the label might strand it: ${UNSETTLED[unsettled]}`, evidence: unsettled };
}

function hinted({ by, evidence }: Hint, otherOs: string): Doubt {
  return { reason: `${by} hints at ${otherOs === 'linux' ? 'Linux' : 'Windows'}, so its OS is unclear`, evidence };
}

function chosen({ os, source }: Candidate, image: string | undefined): OsChoice {
  if (source === 'image') return { os, reason: `its image ${show(image)} is built on Windows`, evidence: source };
  if (source === 'namespace') return { os, reason: `${OS_ANNOTATION} on its namespace says ${os}`, evidence: source };
  return { os, reason: 'no OS chosen', evidence: 'default' };
}

export async function inferOs(
  workload: Workload,
  placement: Placement,
  fallback: Candidate,
  attributes: Attributes,
): Promise<OsChoice> {
  const image = windowsImageOf(workload);
  const candidate: Candidate =
    image && fallback.os !== 'windows' ? { ...fallback, os: 'windows', source: 'image' } : fallback;
  const { key, os, source } = candidate;
  const nodes = attributes.cluster.nodes();
  const otherOs = os === 'linux' ? 'windows' : 'linux';
  const sides: Sides = { os, otherOs, own: nodesRunning(nodes, os, [key]), other: nodesRunning(nodes, otherOs) };

  // A Windows image outweighs any hint of Linux.
  const hint = image ? undefined : findHint(workload, placement, sides, attributes);
  if (!hint && !nodes.all && source !== 'image') return chosen(candidate, image);
  const fit = await fitOf(workload, placement, [nodes, sides.own], attributes);
  const openNodes = fit.obstacle && nodes.tolerated(sides.own, placement.tolerations);
  const doubt = hint ? hinted(hint, otherOs) : strandingRisk(fit, candidate, isOwnDoing(fit, placement, openNodes));
  if (!doubt) return chosen(candidate, image);

  const reason = source === 'image' ? `${chosen(candidate, image).reason}, but ${doubt.reason}` : doubt.reason;
  const message = `no OS chosen, so it may run on ${otherOs}; say which it needs with the annotation ${OS_ANNOTATION}`;
  return {
    reason,
    evidence: doubt.evidence,
    violations: fit.usable & sides.other ? [warn(workload.specPath, message)] : [],
  };
}
