import type { ObjectRef } from '../../../kube/cluster-state.ts';
import { type Json, type JsonObject, listAt, textAt } from '../../../kube/json.ts';
import { type GroupKind, parseGroupKind, sameKind } from '../../../kube/kinds.ts';
import { annotationOf, hasKind, LABELS, OWNER_REFERENCES } from '../../../kube/metadata.ts';
import type { Attributes } from '../../rule.ts';
import { GROUP_KINDS, OPERATION } from '../kubeadm/match.ts';
import { OPERATION_LABEL } from '../kubeadm/plan.ts';

export const OWNER_ANNOTATION = 'kube-usher.io/owner';

/** A TaskGroup's Operation. `object` is absent when the requester cannot see one of that name. */
export interface GroupOperation {
  name: string;
  object: JsonObject | undefined;
  referenced: boolean;
}

/** Reads `Kind/name` or `Kind.group/name`. A bare kind is the first allowed one of that name. */
export function parseOwner(text: string, { ownerKinds, request }: Attributes): ObjectRef | undefined {
  const [, kindText, name] = /^([A-Za-z][\w.-]{0,320})\/([^\s/]{1,253})$/.exec(text.trim()) ?? [];
  if (!kindText || !name) return undefined;
  const asked = parseGroupKind(kindText);
  const named = ({ kind, group }: GroupKind): boolean =>
    kind.toLowerCase() === asked.kind.toLowerCase() && (!asked.group || group === asked.group);
  const { kind, group } = [...ownerKinds, OPERATION].find(named) ?? asked;
  return { kind, group, name, namespace: request.namespace || undefined };
}

export function isTaskGroup({ target }: Attributes): boolean {
  return GROUP_KINDS.some((kind) => sameKind(target, kind));
}

function operationQuery(name: string): ObjectRef {
  return { kind: OPERATION.kind, group: OPERATION.group, name, namespace: undefined };
}

/** The owners that an object asks for. An Operation in the annotation outranks one in the label. */
export function requestedOwners(object: JsonObject, attributes: Attributes): ObjectRef[] {
  const annotation = annotationOf(object, OWNER_ANNOTATION);
  const annotated = annotation === undefined ? undefined : parseOwner(annotation, attributes);
  const owners = annotated ? [annotated] : [];
  const label = isTaskGroup(attributes) ? textAt(object, [...LABELS, OPERATION_LABEL]) : undefined;
  if (label && !owners.some((owner) => sameKind(owner, OPERATION))) owners.push(operationQuery(label));
  return owners;
}

/** A TaskGroup cannot run without its Operation, so no setting rules that one out. */
export function isAllowedOwner(owner: GroupKind, attributes: Attributes): boolean {
  return (
    attributes.ownerKinds.some((allowed) => sameKind(allowed, owner)) ||
    (sameKind(owner, OPERATION) && isTaskGroup(attributes))
  );
}

export function refersTo(reference: Json, owner: ObjectRef): boolean {
  return hasKind(reference, owner) && textAt(reference, ['name']) === owner.name;
}

/** The Operation that a group references, as the operator finds it, or else the one that it names. */
export async function operationOf(group: JsonObject, attributes: Attributes): Promise<GroupOperation | undefined> {
  const reference = listAt(group, OWNER_REFERENCES).find((each) => hasKind(each, OPERATION));
  const name =
    textAt(reference, ['name']) ?? requestedOwners(group, attributes).find((owner) => sameKind(owner, OPERATION))?.name;
  if (!name) return undefined;
  const lookup = await attributes.owner(operationQuery(name));
  return { name, object: lookup.state === 'found' ? lookup.object : undefined, referenced: reference !== undefined };
}
