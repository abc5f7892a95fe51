import { at, child, isAbsent, type JsonObject, type Path } from '../../kube/json.ts';
import { isValidLabel } from '../../kube/metadata.ts';
import type { Edit } from './rule.ts';

/** Edits for the labels that a map lacks. A malformed one is never copied: it could make a valid object invalid. */
export function missingLabels(object: JsonObject, map: Path, labels: Iterable<readonly [string, string]>): Edit[] {
  const present = at(object, map);
  return [...labels]
    .filter(([key, value]) => isAbsent(child(present, key)) && isValidLabel(key, value))
    .map(([key, value]) => ({ path: [...map, key], value }));
}
