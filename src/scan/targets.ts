// What `scan` lists: the resources of the rules that are on, and that a stored object is enough for.

import type { Api } from '../cluster/api.ts';
import { findResource, servedResources } from '../cluster/discovery.ts';
import { type Resource, resourceName } from '../kube/kinds.ts';
import type { Requirement } from '../kube/selectors.ts';
import type { PolicySet } from '../policy/compile.ts';
import type { Target } from '../policy/rule.ts';

export interface ScanTarget {
  target: Target;
  /** Set when the rules want only some objects of the kind, as with the Pods of Jobs. */
  labelSelector?: string;
}

function selectorText(requirement: Requirement | undefined): string | undefined {
  if (!requirement) return undefined;
  const { key, operator, values } = requirement;
  if (operator === 'Exists' || operator === 'DoesNotExist') return operator === 'Exists' ? key : `!${key}`;
  return `${key} ${operator.toLowerCase()} (${values.join()})`;
}

export function scanTargets({ rules, targets, isOn }: PolicySet): ScanTarget[] {
  const matches = rules
    .filter((rule) => isOn(rule) && !rule.needs?.length)
    .flatMap(({ match }) => match)
    // No list can select by such a match's conditions, and without them it would take in every Pod.
    .filter(({ needsConditions }) => !needsConditions);
  return targets.flatMap((target) => {
    const own = matches.filter((match) => match.targets.some((each) => resourceName(each) === resourceName(target)));
    const selectors = [...new Set(own.map(({ objectSelector }) => selectorText(objectSelector)))];
    return own.length ? [{ target, labelSelector: selectors.length === 1 ? selectors[0] : undefined }] : [];
  });
}

/** A user's policy names only a resource, in any or one version. Returns undefined if the cluster does not serve it. */
export async function servedResource(api: Api, target: Target): Promise<Resource | undefined> {
  const fits = ({ plural }: Resource): boolean => plural === target.plural;
  const named = target.version === '*' ? undefined : (await servedResources(api, target)).find(fits);
  return named ?? findResource(api, target.group, fits);
}
