import { at, isAbsent, type JsonObject, type Path } from '../kube/json.ts';
import { isValidLabel } from '../kube/metadata.ts';
import type { Edit } from './rule.ts';

type Label = readonly [key: string, value: string];

/** Edits for the labels that each map lacks. A malformed one is never copied: it could make a valid object invalid. */
export function missingLabels(object: JsonObject, maps: readonly Path[], labels: Iterable<Label>): Edit[] {
  const valid = [...labels].filter(([key, value]) => isValidLabel(key, value));
  return maps
    .flatMap((map) => valid.map(([key, value]) => ({ path: [...map, key], value })))
    .filter(({ path }) => isAbsent(at(object, path)));
}
