// A manifest cannot know its owner's uid, so it names the owner. The uid is read live: a stale one
// gets the object garbage-collected within seconds.
// Writes: metadata.ownerReferences.

import type { Lookup, ObjectRef } from '../../../kube/cluster-state.ts';
import { show } from '../../../kube/format.ts';
import { at, type Json, type JsonObject, listAt, textAt } from '../../../kube/json.ts';
import { withoutFields } from '../../../kube/json-edit.ts';
import { formatGroupKind, sameKind } from '../../../kube/kinds.ts';
import {
  ANNOTATIONS,
  annotationOf,
  controllerOf,
  isBeingDeleted,
  OWNER_REFERENCES,
  uidOf,
} from '../../../kube/metadata.ts';
import { deny, warn } from '../../field-checks.ts';
import type { Attributes, Edit, MutatingRule, MutationResult, Update, Violation } from '../../rule.ts';
import { NODE_GROUPS } from '../deckhouse/match.ts';
import { JOBS } from '../job/match.ts';
import { OPERATION, TASK_GROUPS } from '../kubeadm/match.ts';
import { childMatches } from './children.ts';
import {
  isAllowedOwner,
  isTaskGroup,
  OWNER_ANNOTATION,
  parseOwner,
  refersTo,
  requestedOwners,
} from './requested-owners.ts';
import { staleReferences } from './stale-references.ts';

export const ownerReference: MutatingRule = {
  id: 'owner-reference',
  description: 'Fills the reference to the owner that an object names',
  phase: 'mutate',
  match: [...JOBS, ...TASK_GROUPS, NODE_GROUPS],
  configuredMatch: childMatches,
  reads: [OPERATION],
  defaultMode: 'enforce',
  writes: [[...OWNER_REFERENCES, '*']],
  remedy:
    'Make sure that the owner exists and is of an allowed kind. Then add the reference, or delete the object and create it again.',
  inspect: staleReferences,
  applies: (object, attributes, added) =>
    added.length > 0 || isTaskGroup(attributes) || annotationOf(object, OWNER_ANNOTATION) !== undefined,
  mutate,
  restore,
};

/** A reference that we added to an export may hold the uid of an owner that has since been deleted or made again. */
async function mutate(object: JsonObject, attributes: Attributes, added: Edit[]): Promise<MutationResult> {
  const result = await references(withoutFields(object, added), attributes);
  if (!added.length) return result;
  const uids = (edits: Edit[] = []): string => edits.map(({ value }) => textAt(value, ['uid'])).join();
  if (uids(result.edits) === uids(added)) return {};
  const reason = result.edits?.length
    ? 'its owner now has another uid'
    : `the reference that we added is withdrawn: ${result.reason ?? 'it names no owner that can be used'}`;
  return { ...result, withdrawn: added, reason };
}

async function references(object: JsonObject, attributes: Attributes): Promise<MutationResult> {
  const violations = malformedRequest(object, attributes);
  const requested = requestedOwners(object, attributes);
  if (!requested.length) return { violations };
  if (controllerOf(object)) return { reason: 'it already has a controller' };

  const existing = listAt(object, OWNER_REFERENCES);
  const wanted = requested.filter((owner) => !existing.some((reference) => refersTo(reference, owner)));
  if (!wanted.length) return { reason: 'it already references its owner', violations };

  const edits: Edit[] = [];
  const named: string[] = [];
  for (const owner of wanted) {
    const result = await resolve(owner, attributes);
    if ('violation' in result) {
      violations.push(result.violation);
    } else {
      edits.push({ path: [...OWNER_REFERENCES, existing.length + edits.length], value: result.reference });
      named.push(title(owner));
    }
  }
  return { edits, violations, reason: edits.length ? `it names ${named.join(' and ')} as its owner` : undefined };
}

function malformedRequest(object: JsonObject, attributes: Attributes): Violation[] {
  const request = annotationOf(object, OWNER_ANNOTATION);
  if (request === undefined || parseOwner(request, attributes)) return [];
  return [
    warn(
      [...ANNOTATIONS, OWNER_ANNOTATION],
      `${OWNER_ANNOTATION} is ${show(request)}; expected Kind/name or Kind.group/name`,
    ),
  ];
}

function title({ kind, name }: ObjectRef): string {
  return `${kind} ${show(name)}`;
}

function isController(owner: ObjectRef, attributes: Attributes): boolean {
  return isTaskGroup(attributes) && sameKind(owner, OPERATION);
}

function noOwner(cause: string): { violation: Violation } {
  return { violation: warn(OWNER_REFERENCES, `no owner added: ${cause}`) };
}

async function resolve(
  owner: ObjectRef,
  attributes: Attributes,
): Promise<{ reference: Json } | { violation: Violation }> {
  if (!isAllowedOwner(owner, attributes))
    return noOwner(`${formatGroupKind(owner)} is not among the allowed owner kinds`);
  const lookup = await attributes.owner(owner);
  if (lookup.state === 'namespaced') return noOwner(`${owner.kind} is namespaced, but this object is not`);
  if (lookup.state === 'missing') return absent(owner, 'is missing, or you may not get it', attributes);
  if (isBeingDeleted(lookup.object)) return absent(owner, 'is being deleted', attributes);
  const uid = uidOf(lookup.object);
  if (!uid) return noOwner(`${title(owner)} has no uid yet`);

  const reference: JsonObject = { apiVersion: lookup.object.apiVersion, kind: owner.kind, name: owner.name, uid };
  if (!isController(owner, attributes)) return { reference };
  reference.controller = true;
  // OwnerReferencesPermissionEnforcement, which OpenShift turns on, refuses blockOwnerDeletion without this right.
  if (await attributes.mayUpdateFinalizers(owner)) reference.blockOwnerDeletion = true;
  return { reference };
}

// A group without its Operation never runs, and an update cannot mend it. In a dry run both may be new.
function absent(owner: ObjectRef, state: string, attributes: Attributes): { violation: Violation } {
  const cause = `${title(owner)} ${state}`;
  if (!isController(owner, attributes) || attributes.request.dryRun) return noOwner(cause);
  return { violation: deny(OWNER_REFERENCES, `${cause}; create the Operation first`) };
}

function livesAs(lookup: Lookup, reference: Json): boolean {
  if (lookup.state !== 'found' || isBeingDeleted(lookup.object)) return false;
  return uidOf(lookup.object) === textAt(reference, ['uid']);
}

/** The garbage collector orphans by removing the reference alone, which must stick. A `replace` drops the markers too. */
async function restore({ object, stored, lostMarkers }: Update, attributes: Attributes): Promise<MutationResult> {
  const edits: Edit[] = [];
  if (!lostMarkers || isBeingDeleted(stored)) return { edits };
  const present = listAt(object, OWNER_REFERENCES);
  const owners = requestedOwners(stored, attributes).filter(
    (owner) => isAllowedOwner(owner, attributes) && !present.some((reference) => refersTo(reference, owner)),
  );
  for (const reference of listAt(stored, OWNER_REFERENCES)) {
    const owner = owners.find((each) => refersTo(reference, each));
    const secondController = at(reference, ['controller']) === true && controllerOf(object);
    if (owner && !secondController && livesAs(await attributes.owner(owner), reference)) {
      edits.push({ path: [...OWNER_REFERENCES, present.length + edits.length], value: reference });
    }
  }
  return { edits };
}
