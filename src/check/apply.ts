// What kubectl and the API server make of a manifest before any webhook sees it.

import { at, child, isObject, type Json, type JsonObject, listAt, type Path, textAt } from '../kube/json.ts';
import { withAdded } from '../kube/json-edit.ts';
import { MANAGED_FIELDS, ownershipPath } from '../kube/managed-fields.ts';
import { annotationOf, OWNER_REFERENCES } from '../kube/metadata.ts';
import { RULES } from '../policy/builtin/index.ts';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const ATOMIC_FIELDS: readonly Path[] = RULES.flatMap((rule) => (rule.phase === 'mutate' && rule.atomicFields) || []);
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
export function claimedBy(manifest: JsonObject, object: JsonObject): JsonObject {
  const entries = ATOMIC_FIELDS.filter((map) => at(manifest, map) !== undefined).map((map) => ({
    operation: 'Apply',
    ...ownershipPath(map).reduceRight<JsonObject>((inner, step) => ({ [step]: inner }), {}),
  }));
  return entries.length && isObject(object.metadata) ? withAdded(object, MANAGED_FIELDS, entries) : object;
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
  if (!others.length || !isObject(merged.metadata)) return merged;
  return withAdded(merged, OWNER_REFERENCES, [...listAt(next, OWNER_REFERENCES), ...others]);
}

/** An apply removes what it declared before and now leaves out or sets to null, and keeps what others wrote. */
export function applied(sides: Sides, serverSide: boolean): JsonObject {
  const merged = mergedField(sides, serverSide) as JsonObject;
  const result = serverSide || merged.kind === 'Job' ? withOtherOwners(merged, sides) : merged;
  const replaced = serverSide ? ATOMIC_FIELDS.filter((map) => isObject(at(sides.next, map))) : [];
  return replaced.reduce((object, map) => withAdded(object, map, at(sides.next, map) ?? null), result);
}
