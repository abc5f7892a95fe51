import { at, child, isAbsent, type JsonObject, type Path } from '../kube/json.ts';
import { isValidLabel } from '../kube/metadata.ts';
import type { Edit } from './rule.ts';

type Label = readonly [key: string, value: string];

/** Edits for the labels that each map lacks. A malformed one is never copied: it could make a valid object invalid. */
export function missingLabels(object: JsonObject, maps: readonly Path[], labels: Iterable<Label>): Edit[] {
  const valid = [...labels].filter(([key, value]) => isValidLabel(key, value));
  const edits: Edit[] = [];
  for (const map of maps) {
    const present = at(object, map);
    for (const [key, value] of valid) if (isAbsent(child(present, key))) edits.push({ path: [...map, key], value });
  }
  return edits;
}
