// The ways in which someone says outright which OS a workload needs.

import { show } from '../../../kube/format.ts';
import { at, child, isObject, type Json, type JsonObject, type Path, textAt } from '../../../kube/json.ts';
import { CRON_JOB, JOB, kindOf, type Resource, resourceOf, sameKind } from '../../../kube/kinds.ts';
import { ANNOTATIONS, annotationOf, controllerOf, LABELS, SELECTOR_LABELS } from '../../../kube/metadata.ts';
import { alwaysRequires, type Placement } from '../../../kube/scheduling.ts';
import type { Requirement } from '../../../kube/selectors.ts';
import { OS_KEY, OS_KEYS } from '../../../kube/version.ts';
import { warn } from '../../field-checks.ts';
import type { Attributes, Violation } from '../../rule.ts';
import type { Workload } from './workload.ts';

export const OS_ANNOTATION = 'kube-usher.io/os';
export const WINDOWS_OPTIONS: Path = ['securityContext', 'windowsOptions'];
const WINDOWS_BUILD = 'node.kubernetes.io/windows-build';

export const JOB_CONTROLLERS: readonly Resource[] = [CRON_JOB, resourceOf('jobset.x-k8s.io/v1alpha2', 'JobSet')];
export const POD_CONTROLLERS: readonly Resource[] = [
  JOB,
  ...JOB_CONTROLLERS,
  ...['ReplicaSet', 'Deployment', 'StatefulSet'].map((kind) => resourceOf('apps/v1', kind)),
];
/** As from a Pod to its Job, to a JobSet, to whatever made that. */
const MAX_CONTROLLERS = 3;

const OUR_KEY = /^kube[-_.]?usher(\.\w+)?\//i;
const KNOWN_KEY = /^kube-usher\.io\/(os|owner|nodes|group|probe|mutated-by|added|placement|withdrawn)$/;

export interface Statement {
  os: string;
  /** Where it is said, as a message names it. */
  by: string;
  evidence: string;
}

/** The value of `kube-usher.io/os` on one object or template. */
export function osAnnotationOn(holder: Json | undefined): string | undefined {
  const value = annotationOf(holder, OS_ANNOTATION) ?? textAt(at(holder, LABELS), [OS_ANNOTATION]);
  return value?.trim().toLowerCase();
}

export function ownOsAnnotation({ pod, object }: Workload): string | undefined {
  return osAnnotationOn(pod) ?? osAnnotationOn(object);
}

/** Returns undefined if an object has no controller, or one of a kind that the webhook may not read. */
export function readController(object: Json, attributes: Attributes): Promise<JsonObject | undefined> | undefined {
  const reference = controllerOf(object);
  const isReadable =
    reference && [...POD_CONTROLLERS, ...attributes.ownerKinds].some((kind) => sameKind(kind, kindOf(reference)));
  return isReadable ? attributes.controller(reference) : undefined;
}

/** The object's controller, that one's controller and so on, up to the first that has `kube-usher.io/os`. */
export async function controllersOf(object: JsonObject, attributes: Attributes): Promise<JsonObject[]> {
  const chain: JsonObject[] = [];
  while (chain.length < MAX_CONTROLLERS && osAnnotationOn(chain.at(-1)) === undefined) {
    const controller = await readController(chain.at(-1) ?? object, attributes);
    if (!controller) break;
    chain.push(controller);
  }
  return chain;
}

export function namesOs({ key }: Requirement): boolean {
  return OS_KEYS.includes(key);
}

export function wantsWindowsBuild({ key, operator }: Requirement): boolean {
  return key === WINDOWS_BUILD && (operator === 'In' || operator === 'Exists');
}

/** What the pod says in Kubernetes' own fields. The kubelet enforces each of them. */
export function podStatements({ object, pod, spec, containers }: Workload, placement: Placement): Statement[] {
  const isHostProcess = [spec, ...containers].some(
    (holder) => child(at(holder, WINDOWS_OPTIONS), 'hostProcess') === true,
  );
  const statements: Statement[] = [];
  const add = (os: string | false | undefined, by: string, evidence: string): unknown =>
    os && statements.push({ os, by, evidence });
  add(textAt(spec, ['os', 'name']), 'spec.os.name', 'spec.os');
  // A selector's labels are the pod's too, even before `job-selector-labels` has copied them.
  add(
    textAt(at(pod, LABELS), [OS_KEY]) ?? textAt(at(object, SELECTOR_LABELS), [OS_KEY]),
    `the pod label ${OS_KEY}`,
    'pod-label',
  );
  add(isHostProcess && 'windows', 'hostProcess', 'host-process');
  add(alwaysRequires(placement, wantsWindowsBuild) && 'windows', WINDOWS_BUILD, 'windows-build');
  return statements;
}

/** A misspelt key would otherwise be ignored in silence. */
export function misspeltKeys(holders: readonly (Json | undefined)[]): Violation[] {
  const keys = new Set<string>();
  const search = (map: Json | undefined): void => {
    if (isObject(map)) for (const key in map) if (OUR_KEY.test(key) && !KNOWN_KEY.test(key)) keys.add(key);
  };
  for (const holder of holders) {
    search(at(holder, ANNOTATIONS));
    search(at(holder, LABELS));
  }
  return [...keys].map((key) =>
    warn([...ANNOTATIONS, key], `${show(key)} means nothing; did you mean ${OS_ANNOTATION} or /owner?`),
  );
}
