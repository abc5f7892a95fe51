import { at, child, type Json, listAt, type Path } from './json.ts';

export const MANAGED_FIELDS: Path = ['metadata', 'managedFields'];

/** Where an entry of `managedFields` records a field that is reached through maps alone. */
export function ownershipPath(field: Path): Path {
  return ['fieldsV1', ...field.map((step) => `f:${step}`)];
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
  for (let claim = ownershipPath(field); claim.length > 1; claim = claim.slice(0, -1)) {
    const siblings = Object.keys(at(object, [...entry, ...claim.slice(0, -1)]) ?? {});
    if (siblings.filter((key) => key !== '.').length !== 1) return [...entry, ...claim];
  }
  return entry;
}

/** Whether one of Terraform's typed resources, such as `kubernetes_job_v1`, wrote the object. */
export function isFromTerraform(object: Json): boolean {
  return listAt(object, MANAGED_FIELDS).some((entry) => child(entry, 'manager') === 'HashiCorp');
}
