// What kubectl and the API server make of a manifest before any webhook sees it.

import { at, child, isObject, type Json, type JsonObject, listAt, type Path, textAt } from '../kube/json.ts';
import { withValue } from '../kube/json-edit.ts';
import { isBuiltIn, kindOf } from '../kube/kinds.ts';
import { MANAGED_FIELDS, ownershipPath } from '../kube/managed-fields.ts';
import { annotationOf, OWNER_REFERENCES } from '../kube/metadata.ts';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const SET_BY_SERVER = [
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'managedFields',
];

/** Typed kinds lose their nulls in decoding, and custom resources in pruning. */
export function withoutNulls<T extends Json | undefined>(value: T): T {
  if (Array.isArray(value)) return value.map(withoutNulls) as T;
  if (!isObject(value)) return value;
  const fields = Object.entries(value).filter(([, field]) => field !== null);
  return Object.fromEntries(fields.map(([key, field]) => [key, withoutNulls(field)])) as T;
}

/** Without its status, and what else only a cluster can give it. */
export function asNew({ status: _status, ...object }: JsonObject): JsonObject {
  if (!isObject(object.metadata)) return object;
  const metadata = Object.entries(object.metadata).filter(([key]) => !SET_BY_SERVER.includes(key));
  return { ...object, metadata: Object.fromEntries(metadata) };
}

/** As much of a server-side applier's `managedFields` entry as the rules read. Even a null is a claim. */
export function claimedBy(manifest: JsonObject, object: JsonObject, atomicFields: readonly Path[]): JsonObject {
  const entries = atomicFields
    .filter((field) => at(manifest, field) !== undefined)
    .map((field) => withValue({ operation: 'Apply' }, ownershipPath(field), {}) ?? {});
  return (entries.length && withValue(object, MANAGED_FIELDS, entries)) || object;
}

function claimedFields(fieldsV1: Json | undefined): JsonObject {
  const claims = Object.entries(isObject(fieldsV1) ? fieldsV1 : {}).filter(([key]) => key.startsWith('f:'));
  return Object.fromEntries(claims.map(([key, inner]) => [key.slice(2), claimedFields(inner)]));
}

/** The fields of the last apply, by what a stored object says of it. */
export function lastApplied(stored: JsonObject, serverSide: boolean): Json | undefined {
  const applier = listAt(stored, MANAGED_FIELDS).find((entry) => at(entry, ['operation']) === 'Apply');
  if (serverSide && applier) return claimedFields(at(applier, ['fieldsV1']));
  try {
    return JSON.parse(annotationOf(stored, LAST_APPLIED) ?? '{}');
  } catch {
    return undefined;
  }
}

interface Sides {
  stored: Json | undefined;
  previous: Json | undefined;
  next: Json | undefined;
}

function mergedField({ stored, previous, next }: Sides, serverSide: boolean): Json | undefined {
  if (next === undefined && previous === undefined) return stored;
  // Server-side apply removes only its own keys of a map that it no longer declares.
  const emptied = serverSide && !next && isObject(previous) && Object.keys(previous).length > 0;
  if (!isObject(stored) || !(isObject(next) || emptied)) return next;
  const keys = new Set([...Object.keys(stored), ...Object.keys(next ?? {})]);
  const fields = [...keys].map((key) => {
    const sides = { stored: child(stored, key), previous: child(previous, key), next: child(next, key) };
    return [key, mergedField(sides, serverSide)] as const;
  });
  return Object.fromEntries(fields.filter(([, field]) => field !== undefined));
}

/** Owner references merge by uid, in a typed kind or on the server. Other lists that the rules read are replaced whole. */
function withOtherOwners(merged: JsonObject, { stored, previous, next }: Sides): JsonObject {
  const uids = [previous, next].flatMap((side) => listAt(side, OWNER_REFERENCES)).map((each) => textAt(each, ['uid']));
  const declared = new Set(uids);
  const others = listAt(stored, OWNER_REFERENCES).filter((each) => !declared.has(textAt(each, ['uid'])));
  return (
    (others.length && withValue(merged, OWNER_REFERENCES, [...listAt(next, OWNER_REFERENCES), ...others])) || merged
  );
}

/** An apply removes what it declared before and now leaves out or sets to null, and keeps what others wrote. */
export function applied(sides: Sides, serverSide: boolean, atomicFields: readonly Path[]): JsonObject {
  const merged = mergedField(sides, serverSide) as JsonObject;
  const result = serverSide || isBuiltIn(kindOf(merged)) ? withOtherOwners(merged, sides) : merged;
  const replaced = serverSide ? atomicFields.filter((map) => isObject(at(sides.next, map))) : [];
  return replaced.reduce((object, map) => withValue(object, map, at(sides.next, map) ?? null) ?? object, result);
}
