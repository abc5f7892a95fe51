// A manifest cannot know its owner's uid, so it names the owner. The uid is read live: a stale one
// gets the object garbage-collected within seconds.
// Fills: metadata.ownerReferences.

import type { OwnerLookup, OwnerQuery } from '../../../kube/cluster-state.ts';
import { show } from '../../../kube/format.ts';
import { at, type Json, type JsonObject, listAt, textAt } from '../../../kube/json.ts';
import { formatGroupKind, OPERATION, sameKind } from '../../../kube/kinds.ts';
import { annotationOf, controllerOf, isBeingDeleted, OWNER_REFERENCES, uidOf } from '../../../kube/metadata.ts';
import { deny, warn } from '../../field-checks.ts';
import type { Context, Edit, MutatingRule, Problem, Proposal, Revision, Update } from '../../rule.ts';
import { isAllowedOwner, OWNER_ANNOTATION, parseOwner, refersTo, requestedOwners } from './requested-owners.ts';

export const ownerReference: MutatingRule = {
  id: 'owner-reference',
  description: 'Fills the reference to the owner that an object names',
  phase: 'mutate',
  families: ['Job', 'TaskGroup', 'NodeGroup'],
  defaultMode: 'enforce',
  writes: [[...OWNER_REFERENCES, '*']],
  propose,
  revise,
};

async function propose(object: JsonObject, context: Context): Promise<Proposal> {
  const problems = malformedRequest(object, context);
  const requested = requestedOwners(object, context);
  if (!requested.length) return { problems };
  if (controllerOf(object)) return { reason: 'it already has a controller' };

  const existing = listAt(object, OWNER_REFERENCES);
  const wanted = requested.filter((owner) => !existing.some((reference) => refersTo(reference, owner)));
  if (!wanted.length) return { reason: 'it already references its owner', problems };

  const edits: Edit[] = [];
  const named: string[] = [];
  for (const owner of wanted) {
    const result = await resolve(owner, context);
    if ('problem' in result) {
      problems.push(result.problem);
    } else {
      edits.push({ path: [...OWNER_REFERENCES, existing.length + edits.length], value: result.reference });
      named.push(title(owner));
    }
  }
  return { edits, problems, reason: edits.length ? `it names ${named.join(' and ')} as its owner` : undefined };
}

function malformedRequest(object: JsonObject, context: Context): Problem[] {
  const request = annotationOf(object, OWNER_ANNOTATION);
  if (request === undefined || parseOwner(request, context)) return [];
  return [warn(`${OWNER_ANNOTATION} is ${show(request)}; expected Kind/name or Kind.group/name`)];
}

function title({ kind, name }: OwnerQuery): string {
  return `${kind} ${show(name)}`;
}

function isController(owner: OwnerQuery, { family }: Context): boolean {
  return family === 'TaskGroup' && sameKind(owner, OPERATION);
}

function noOwner(cause: string): { problem: Problem } {
  return { problem: warn(`no owner added: ${cause}`) };
}

async function resolve(owner: OwnerQuery, context: Context): Promise<{ reference: Json } | { problem: Problem }> {
  if (!isAllowedOwner(owner, context)) return noOwner(`${formatGroupKind(owner)} is not among the allowed owner kinds`);
  const lookup = await context.owner(owner);
  if (lookup.state === 'namespaced') return noOwner(`${owner.kind} is namespaced, but this object is not`);
  if (lookup.state === 'missing') return absent(owner, 'is missing, or you may not get it', context);
  if (isBeingDeleted(lookup.object)) return absent(owner, 'is being deleted', context);
  const uid = uidOf(lookup.object);
  if (!uid) return noOwner(`${title(owner)} has no uid yet`);

  const reference: JsonObject = { apiVersion: lookup.object.apiVersion, kind: owner.kind, name: owner.name, uid };
  if (!isController(owner, context)) return { reference };
  reference.controller = true;
  // OwnerReferencesPermissionEnforcement, which OpenShift turns on, refuses blockOwnerDeletion without this right.
  if (await context.mayUpdateFinalizers(owner)) reference.blockOwnerDeletion = true;
  return { reference };
}

// A group without its Operation never runs, and an update cannot mend it. In a dry run both may be new.
function absent(owner: OwnerQuery, state: string, context: Context): { problem: Problem } {
  const cause = `${title(owner)} ${state}`;
  if (!isController(owner, context) || context.dryRun) return noOwner(cause);
  return { problem: deny(`${cause}; create the Operation first`) };
}

function livesAs(lookup: OwnerLookup, reference: Json): boolean {
  if (lookup.state !== 'found' || isBeingDeleted(lookup.object)) return false;
  return uidOf(lookup.object) === textAt(reference, ['uid']);
}

/** The garbage collector orphans by removing the reference alone, which must stick. A `replace` drops the markers too. */
async function revise({ object, stored, lostMarkers }: Update, context: Context): Promise<Revision> {
  const edits: Edit[] = [];
  if (!lostMarkers || isBeingDeleted(stored)) return { edits };
  const present = listAt(object, OWNER_REFERENCES);
  const owners = requestedOwners(stored, context).filter(
    (owner) => isAllowedOwner(owner, context) && !present.some((reference) => refersTo(reference, owner)),
  );
  for (const reference of listAt(stored, OWNER_REFERENCES)) {
    const owner = owners.find((each) => refersTo(reference, each));
    const secondController = at(reference, ['controller']) === true && controllerOf(object);
    if (owner && !secondController && livesAs(await context.owner(owner), reference)) {
      edits.push({ path: [...OWNER_REFERENCES, present.length + edits.length], value: reference });
    }
  }
  return { edits };
}
