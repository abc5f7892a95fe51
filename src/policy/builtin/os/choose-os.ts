import { show } from '../../../kube/format.ts';
import { at, type Json, type JsonObject, listAt, type Path, textAt } from '../../../kube/json.ts';
import { annotationOf } from '../../../kube/metadata.ts';
import type { NodeIndex, NodeSet } from '../../../kube/node-index.ts';
import {
  alwaysRequires,
  eligibleNodes,
  findRequirement,
  type Placement,
  placementOf,
} from '../../../kube/scheduling.ts';
import { equals, type Requirement } from '../../../kube/selectors.ts';
import { OPERATING_SYSTEMS, OS_KEYS } from '../../../kube/version.ts';
import type { Attributes } from '../../rule.ts';

const OS_ANNOTATION = 'kube-usher.io/os';
export const POD: Path = ['spec', 'template', 'spec'];

const WINDOWS_BUILD = 'node.kubernetes.io/windows-build';
const WINDOWS_OPTIONS: Path = ['securityContext', 'windowsOptions'];

/** The OS to give a Job and why or, with no `os`, why to give it none. */
export interface OsChoice {
  os?: string;
  reason: string;
  /** The Job asks for something that cannot be done, so its author should hear of it. */
  mistake?: boolean;
}

/** The node label to choose by, and its value for a Job that states no OS. */
export interface OsLabel {
  key: string;
  defaultOs: string;
}

export function annotatedOs(job: JsonObject): string[] {
  return [job, at(job, ['spec', 'template'])].flatMap(
    (holder) => annotationOf(holder, OS_ANNOTATION)?.trim().toLowerCase() ?? [],
  );
}

function windowsOptionsOf(pod: Json | undefined): Json[] {
  const options: Json[] = [];
  for (const holder of [pod, ...listAt(pod, ['containers']), ...listAt(pod, ['initContainers'])]) {
    const found = at(holder, WINDOWS_OPTIONS);
    if (found) options.push(found);
  }
  return options;
}

function wantsWindowsBuild({ key, operator }: Requirement): boolean {
  return key === WINDOWS_BUILD && (operator === 'In' || operator === 'Exists');
}

function statedOs(annotated: string[], pod: Json | undefined, placement: Placement): OsChoice | undefined {
  const statements = annotated.map((os) => ({ os, by: OS_ANNOTATION }));
  const named = textAt(pod, ['os', 'name']);
  if (named) statements.push({ os: named, by: 'spec.os.name' });
  if (windowsOptionsOf(pod).some((options) => at(options, ['hostProcess']) === true)) {
    statements.push({ os: 'windows', by: 'hostProcess' });
  }
  if (alwaysRequires(placement, wantsWindowsBuild)) statements.push({ os: 'windows', by: WINDOWS_BUILD });

  const [first] = statements;
  if (!first) return undefined;
  const unknown = statements.find(({ os }) => !OPERATING_SYSTEMS.some((known) => known === os));
  if (unknown)
    return { reason: `${unknown.by} is ${show(unknown.os)}; expected linux, windows or none`, mistake: true };
  const other = statements.find(({ os }) => os !== first.os);
  if (other) return { reason: `${first.by} says ${first.os}, but ${other.by} says ${other.os}`, mistake: true };
  return { os: first.os, reason: `${first.by} says ${first.os}` };
}

function windowsHint(pod: Json | undefined, placement: Placement): string | undefined {
  if (placement.tolerations.some(({ key, value }) => /windows/i.test(key + value))) return 'a toleration';
  if (windowsOptionsOf(pod).length) return 'windowsOptions';
  return findRequirement(placement, wantsWindowsBuild) && 'an affinity term';
}

function runningOs(nodes: NodeIndex, key: string, os: string): NodeSet {
  return nodes.matching([equals(key, os)]);
}

/** Why the default OS might leave a Job with nowhere to run. */
function strandingRisk(nodes: NodeIndex, placement: Placement, { key, defaultOs }: OsLabel): string | undefined {
  if (!nodes.all) return undefined;
  const eligible = eligibleNodes(nodes, placement);
  const labelled = eligible & runningOs(nodes, key, defaultOs);
  if (!labelled) return `no node with ${key}=${defaultOs} meets its constraints`;
  const usable = nodes.tolerated(eligible, placement.tolerations);
  if (usable && !(usable & labelled)) return `it tolerates no node with ${key}=${defaultOs}, but can run on another`;
  return undefined;
}

/** A virtual node may carry only one of the two OS keys, and not the one that we would ask for. */
function needsOtherKey(nodes: NodeIndex, placement: Placement, key: string, os: string): boolean {
  const usable = nodes.tolerated(eligibleNodes(nodes, placement), placement.tolerations);
  return !(usable & runningOs(nodes, key, os)) && OS_KEYS.some((other) => usable & runningOs(nodes, other, os));
}

function chooseByPlacement(job: JsonObject, placement: Placement, nodes: NodeIndex, label: OsLabel): OsChoice {
  const pod = at(job, POD);
  const stated = statedOs(annotatedOs(job), pod, placement);
  if (stated?.os && needsOtherKey(nodes, placement, label.key, stated.os)) {
    return { reason: `${stated.reason}, but its ${stated.os} nodes lack ${label.key}` };
  }
  if (stated) return stated;
  const hint = windowsHint(pod, placement);
  if (hint) return { reason: `${hint} hints at Windows, so its OS is unclear` };
  const risk = strandingRisk(nodes, placement, label);
  return risk ? { reason: `the label might strand it: ${risk}` } : { os: label.defaultOs, reason: 'no OS chosen' };
}

/** The first test that fits decides. In doubt there is no choice, since a wrong label strands the Job. */
export async function chooseOs(job: JsonObject, label: OsLabel, attributes: Attributes): Promise<OsChoice> {
  if (annotatedOs(job).includes('none')) return { reason: `it opts out with ${OS_ANNOTATION}: none` };

  const { cluster } = attributes;
  const pod = at(job, POD);
  const className = textAt(pod, ['runtimeClassName']);
  const runtimeClass = className === undefined ? undefined : cluster.runtimeClass(className);
  const namespace = await cluster.namespace(attributes.request.namespace ?? '');
  const defaults = [runtimeClass, namespace].filter((each) => each !== undefined);
  const placement = placementOf(pod, defaults);

  const chosen = findRequirement(placement, ({ key }) => OS_KEYS.includes(key));
  if (chosen) return { reason: `it has chosen: its constraints name ${chosen.key}` };
  if (textAt(pod, ['nodeName'])) return { reason: 'it is pinned to a node by nodeName' };
  if (className && !runtimeClass) return { reason: `its RuntimeClass ${show(className)} is not known` };
  if (!namespace) return { reason: 'its namespace, which may pin an OS, is not known yet' };
  return chooseByPlacement(job, placement, cluster.nodes(), label);
}
