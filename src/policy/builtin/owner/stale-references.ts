// A stored TaskGroup whose owner the garbage collector will not find. Only `scan` asks.

import { type Lookup, LookupError } from '../../../kube/cluster-state.ts';
import { show } from '../../../kube/format.ts';
import { type Json, type JsonObject, listAt, textAt } from '../../../kube/json.ts';
import { kindOf } from '../../../kube/kinds.ts';
import { OWNER_REFERENCES, uidOf } from '../../../kube/metadata.ts';
import { deny } from '../../field-checks.ts';
import type { Attributes, Violation } from '../../rule.ts';
import { isAllowedOwner, isTaskGroup } from './requested-owners.ts';

const remedy =
  'The garbage collector deletes an object whose owners are gone. To keep it, remove the reference or give it the uid of the present owner.';

function staleness(lookup: Lookup, reference: Json): string | undefined {
  if (lookup.state === 'missing') return 'no longer exists';
  if (lookup.state === 'namespaced') return 'is namespaced, but this object is not';
  return uidOf(lookup.object) === textAt(reference, ['uid']) ? undefined : 'now has another uid';
}

export async function staleReferences(
  stored: JsonObject,
  attributes: Attributes,
): Promise<(Violation & { remedy: string })[]> {
  const violations: (Violation & { remedy: string })[] = [];
  for (const reference of isTaskGroup(attributes) ? listAt(stored, OWNER_REFERENCES) : []) {
    const owner = { ...kindOf(reference), name: textAt(reference, ['name']) ?? '', namespace: undefined };
    if (!isAllowedOwner(owner, attributes)) continue;
    const lookup = await attributes.owner(owner).catch((error) => {
      if (!(error instanceof LookupError)) throw error;
    });
    const cause = lookup && staleness(lookup, reference);
    if (cause)
      violations.push({ ...deny(OWNER_REFERENCES, `its owner, ${owner.kind} ${show(owner.name)}, ${cause}`), remedy });
  }
  return violations;
}
