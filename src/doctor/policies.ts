// Whether the API server sends us the writes that each of the users' policies names.

import { findResource, servedResources } from '../cluster/discovery.ts';
import { type Json, listAt } from '../kube/json.ts';
import { resourceName } from '../kube/kinds.ts';
import type { Rule, Target } from '../policy/rule.ts';
import { type Diagnosis, fail, ok, warn } from './diagnosis.ts';
import type { Installed } from './installed.ts';

export function usersPolicies({ policies }: Installed): Rule[] {
  return policies.rules.filter((rule) => rule.hash && policies.isOn(rule));
}

function unregistered({ match }: Rule, registered: Json[]): string[] {
  const missing = match.flatMap(({ targets, subresource }) =>
    targets.flatMap((target) => {
      const suffix = subresource ? `/${subresource}` : '';
      const names = (rule: Json): boolean =>
        listAt(rule, ['apiGroups']).includes(target.group) &&
        listAt(rule, ['resources']).includes(target.plural + suffix);
      return registered.some(names) ? [] : resourceName(target) + suffix;
    }),
  );
  return [...new Set(missing)];
}

async function isServed({ api }: Installed, { group, version, plural }: Target): Promise<boolean> {
  const fits = (resource: Target): boolean => resource.plural === plural;
  if (version === '*') return (await findResource(api, group, fits)) !== undefined;
  return (await servedResources(api, { group, version })).some(fits);
}

/** Libraries list several groups, versions and resources in one rule, so only some of the combinations need exist. */
async function withoutResources(installed: Installed, rules: Rule[]): Promise<string[]> {
  const keyOf = (target: Target): string => `${resourceName(target)} ${target.version}`;
  const targetsOf = ({ match }: Rule): Target[] => match.flatMap(({ targets }) => targets);
  const served = new Set<string>();
  for (const [key, target] of new Map(rules.flatMap(targetsOf).map((each) => [keyOf(each), each]))) {
    if (await isServed(installed, target)) served.add(key);
  }
  return rules.filter((rule) => !targetsOf(rule).some((target) => served.has(keyOf(target)))).map(({ id }) => id);
}

export async function checkPolicies(installed: Installed): Promise<Diagnosis> {
  const rules = usersPolicies(installed);
  const validating = installed.configurations.find(({ phase }) => phase === 'validate')?.object;
  const registered = listAt(validating, ['webhooks']).flatMap((entry) => listAt(entry, ['rules']));
  const problems = rules.flatMap((rule) => {
    const missing = unregistered(rule, registered);
    return missing.length ? `${rule.id} is never asked about ${missing.join(', ')}` : [];
  });
  if (problems.length) {
    const remedy = installed.url
      ? 'give usher serve the same --policies'
      : 'add each policy with helm upgrade --set-file policies.NAME=FILE, which registers its resources';
    return fail(`not registered: ${problems.join('; ')}`, remedy);
  }
  const idle = await withoutResources(installed, rules);
  if (!idle.length) return ok(`${rules.length} in force, with their resources registered`);
  return warn(
    `the cluster serves no resource that is named by ${idle.join(', ')}`,
    'install the CRD, or correct the group, version and plural',
  );
}
