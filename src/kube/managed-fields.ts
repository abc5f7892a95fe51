import { at, child, type Json, listAt, type Path } from './json.ts';

export const MANAGED_FIELDS: Path = ['metadata', 'managedFields'];

/** Rules ask about the same few fields at each request, and a key that is built anew is slow to look up. */
const ownershipPaths = new WeakMap<Path, Path>();

/** Where an entry of `managedFields` records a field that is reached through maps alone. */
export function ownershipPath(field: Path): Path {
  const path = ownershipPaths.get(field) ?? ['fieldsV1', ...field.map((step) => `f:${step}`)];
  ownershipPaths.set(field, path);
  return path;
}

/** The positions in `managedFields` of those who own a field by server-side apply, or by any other write. */
export function managersOwning(object: Json, field: Path, operation: 'Apply' | 'Update'): number[] {
  const positions: number[] = [];
  listAt(object, MANAGED_FIELDS).forEach((entry, position) => {
    if (child(entry, 'operation') === operation && at(entry, ownershipPath(field))) positions.push(position);
  });
  return positions;
}

/** What to remove so that a manager no longer owns a field. 1.21 misreads a map that is left with only its `.` key. */
export function claimPath(object: Json, position: number, field: Path): Path {
  const entry = [...MANAGED_FIELDS, position];
  if (!field.length) return entry;
  const siblings = Object.keys(at(object, [...entry, ...ownershipPath(field.slice(0, -1))]) ?? {});
  const isAlone = siblings.filter((key) => key !== '.').length === 1;
  return isAlone ? claimPath(object, position, field.slice(0, -1)) : [...entry, ...ownershipPath(field)];
}
