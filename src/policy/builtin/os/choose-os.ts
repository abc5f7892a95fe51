// The one decision behind the three OS rules. The first test that fits decides. In doubt there is no choice, since a
// wrong one strands the workload.

import { show } from '../../../kube/format.ts';
import { type JsonObject, textAt } from '../../../kube/json.ts';
import { controllerOf } from '../../../kube/metadata.ts';
import type { NodeIndex } from '../../../kube/node-index.ts';
import {
  alwaysRequires,
  eligibleNodes,
  findRequirement,
  type Placement,
  placementOf,
} from '../../../kube/scheduling.ts';
import { OPERATING_SYSTEMS } from '../../../kube/version.ts';
import { warn } from '../../field-checks.ts';
import type { Attributes } from '../../rule.ts';
import { type Candidate, inferOs, nodesRunning, type OsChoice } from './infer-os.ts';
import {
  controllersOf,
  misspeltKeys,
  namesOs,
  OS_ANNOTATION,
  osAnnotationOn,
  ownOsAnnotation,
  podStatements,
  type Statement,
} from './statements.ts';
import type { Workload } from './workload.ts';

/** The node label to choose by, and the value that we gave it earlier, if we did. */
export interface OsQuestion {
  key: string;
  earlier?: string;
}

function optOut(who: string, evidence: string): OsChoice {
  return { reason: `${who} opts out with ${OS_ANNOTATION}: none`, evidence, isSettled: true };
}

function mistake({ specPath }: Workload, cause: string): OsChoice {
  return { reason: cause, isMistake: true, violations: [warn(specPath, `no OS label added: ${cause}`)] };
}

function unknownOs(workload: Workload, { os, by }: Pick<Statement, 'os' | 'by'>): OsChoice | undefined {
  const isKnown = OPERATING_SYSTEMS.some((known) => known === os);
  return isKnown ? undefined : mistake(workload, `${by} is ${show(os)}; expected linux, windows or none`);
}

/** A virtual node may carry only one of the two OS keys, and not the one that we would ask for. */
function needsOtherKey(nodes: NodeIndex, placement: Placement, key: string, os: string): boolean {
  const usable = nodes.tolerated(eligibleNodes(nodes, placement), placement.tolerations);
  return !(usable & nodesRunning(nodes, os, [key])) && Boolean(usable & nodesRunning(nodes, os));
}

function byStatements(workload: Workload, [first, ...rest]: [Statement, ...Statement[]]): OsChoice {
  const unknown = [first, ...rest].map((each) => unknownOs(workload, each)).find(Boolean);
  if (unknown) return unknown;
  const other = rest.find(({ os }) => os !== first.os);
  if (other) return mistake(workload, `${first.by} says ${first.os}, but ${other.by} says ${other.os}`);
  return { os: first.os, reason: `${first.by} says ${first.os}`, evidence: first.evidence };
}

/** The nearest `kube-usher.io/os`, on the workload or on one of its controllers. */
function annotated(workload: Workload, controllers: readonly JsonObject[]): Statement[] {
  const own = ownOsAnnotation(workload);
  if (own !== undefined) return [{ os: own, by: OS_ANNOTATION, evidence: 'annotation' }];
  const os = osAnnotationOn(controllers.at(-1));
  const kind = textAt(controllerOf(controllers.at(-2) ?? workload.object), ['kind']);
  return os === undefined ? [] : [{ os, by: `${OS_ANNOTATION} on its ${kind}`, evidence: 'controller' }];
}

interface Background {
  placement: Placement;
  namespaceOs: string | undefined;
  controllers: JsonObject[];
}

/** An earlier value that neither default would have given was most likely edited by hand, and outranks both. */
function candidateOf({ key, earlier }: OsQuestion, namespaceOs: string | undefined, defaultOs: string): Candidate {
  const isEdited = earlier !== undefined && earlier !== defaultOs && earlier !== namespaceOs;
  if (namespaceOs !== undefined && !isEdited) return { key, os: namespaceOs, source: 'namespace' };
  return { key, os: earlier ?? defaultOs, source: earlier ? 'earlier' : 'default' };
}

async function decide(
  workload: Workload,
  { key, earlier }: OsQuestion,
  known: Background,
  attributes: Attributes,
): Promise<OsChoice> {
  const { placement, namespaceOs, controllers } = known;
  const annotations = annotated(workload, controllers);
  if (annotations[0]?.os === 'none') return optOut('its controller', 'controller');
  if (!annotations.length && namespaceOs === 'none') return optOut('its namespace', 'namespace');

  const [first, ...rest] = [...annotations, ...podStatements(workload, placement)];
  if (first) {
    const stated = byStatements(workload, [first, ...rest]);
    if (!stated.os || !needsOtherKey(attributes.cluster.nodes(), placement, key, stated.os)) return stated;
    return { reason: `${stated.reason}, but its ${stated.os} nodes lack ${key}`, evidence: stated.evidence };
  }

  const candidate = candidateOf({ key, earlier }, namespaceOs, attributes.settings.defaultOs);
  const invalid =
    namespaceOs !== undefined && unknownOs(workload, { os: namespaceOs, by: `${OS_ANNOTATION} on its namespace` });
  return invalid || inferOs(workload, placement, candidate, attributes);
}

/** Returns why the workload's own fields leave nothing to decide, or else what the decision needs to know. */
async function gather(workload: Workload, attributes: Attributes): Promise<OsChoice | Background> {
  const { cluster, request } = attributes;
  const own = ownOsAnnotation(workload);
  if (own === 'none') return optOut('it', 'annotation');
  const className = textAt(workload.spec, ['runtimeClassName']);
  const runtimeClass = className === undefined ? undefined : cluster.runtimeClass(className);
  const namespace = await cluster.namespace(request.namespace ?? '');
  const placement = placementOf(
    workload.spec,
    [runtimeClass, namespace].filter((each) => each !== undefined),
  );

  const chosen = alwaysRequires(placement, namesOs) && findRequirement(placement, namesOs);
  if (chosen)
    return { reason: `it has chosen: its constraints name ${chosen.key}`, evidence: 'constraints', isSettled: true };
  if (textAt(workload.spec, ['nodeName']))
    return { reason: 'it is pinned to a node by nodeName', evidence: 'node-name', isSettled: true };
  if (className && !runtimeClass) return { reason: `its RuntimeClass ${show(className)} is not known` };
  if (!namespace) return { reason: 'its namespace, which may pin an OS, is not known yet' };
  const controllers =
    own === undefined && controllerOf(workload.object) ? await controllersOf(workload.object, attributes) : [];
  return { placement, namespaceOs: osAnnotationOn(namespace.object), controllers };
}

export async function chooseOs(workload: Workload, question: OsQuestion, attributes: Attributes): Promise<OsChoice> {
  const known = await gather(workload, attributes);
  const choice = 'reason' in known ? known : await decide(workload, question, known, attributes);
  const misspelt = misspeltKeys([workload.object, workload.pod, ...('reason' in known ? [] : known.controllers)]);
  return misspelt.length ? { ...choice, violations: [...(choice.violations ?? []), ...misspelt] } : choice;
}
