// What `scan` must know of Pods and of the workloads that make them.

import { at, type Json, type JsonObject, listAt, type Path, textAt } from '../kube/json.ts';
import { without } from '../kube/json-edit.ts';
import { JOB, POD } from '../kube/kinds.ts';
import { managersOwning } from '../kube/managed-fields.ts';
import { controllerOf, hasKind, LABELS, nameOf, namespaceOf, uidOf } from '../kube/metadata.ts';

const NODE_NAME: Path = ['spec', 'nodeName'];

/** The object that a finding is about. */
export interface Subject {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
  uid?: string;
}

export function conditionOf(object: JsonObject, type: string): Json | undefined {
  return listAt(object, ['status', 'conditions']).find((each) => at(each, ['type']) === type);
}

/** Nothing of a Job or a Pod that has ended is at risk, and under GitOps, deleting it would run it again. */
export function isFinished(object: JsonObject): boolean {
  if (hasKind(object, POD)) return ['Succeeded', 'Failed'].includes(textAt(object, ['status', 'phase']) ?? '');
  const isTrue = (type: string): boolean => at(conditionOf(object, type), ['status']) === 'True';
  return hasKind(object, JOB) && (isTrue('Complete') || isTrue('Failed'));
}

/** A Pod without the node that the scheduler bound it to. A node that its writer named has a field manager. */
export function unbound(object: JsonObject): JsonObject {
  if (!hasKind(object, POD)) return object;
  const wasPinned = (['Apply', 'Update'] as const).some((way) => managersOwning(object, NODE_NAME, way).length);
  return wasPinned ? object : without(object, NODE_NAME);
}

/** The object itself or, for a Pod that has a controller, its workload. */
export function subjectOf(object: JsonObject): Subject {
  const namespace = namespaceOf(object);
  const controller = hasKind(object, POD) ? controllerOf(object) : undefined;
  const [apiVersion = '', kind = ''] = ['apiVersion', 'kind'].map((field) => textAt(controller ?? object, [field]));
  if (!controller) return { apiVersion, kind, namespace, name: nameOf(object) ?? '', uid: uidOf(object) };
  const name = textAt(controller, ['name']) ?? '';
  // A Deployment names each ReplicaSet after itself and this hash, which saves reading them.
  const suffix = `-${textAt(object, [...LABELS, 'pod-template-hash'])}`;
  if (kind === 'ReplicaSet' && name.endsWith(suffix))
    return { apiVersion, kind: 'Deployment', namespace, name: name.slice(0, -suffix.length) };
  return { apiVersion, kind, namespace, name, uid: textAt(controller, ['uid']) };
}
