// The webhook entries that bring us a policy's writes. The chart's _policies.tpl derives the same ones.

import { resourceName } from '../../kube/kinds.ts';
import { BUILTIN_RULES } from '../builtin/index.ts';
import type { Match, Target } from '../rule.ts';
import { sparingKubeSystem } from '../webhook-entries.ts';
import type { ResourceRule } from './schema.ts';

/** Our own pods cannot start without writes to these, so they never fail closed. */
const ESSENTIAL = ['pods', 'nodes', 'leases.coordination.k8s.io'];
const BUILTIN_MATCHES = [...new Set(BUILTIN_RULES.flatMap(({ phase, match }) => (phase === 'validate' ? match : [])))];

/** Policies share entries, with each other and with the built-in rules, so that one write is one call. */
function matchesFor(target: Target, subresource: string | undefined): Match[] {
  const resource = resourceName(target);
  const builtIn = BUILTIN_MATCHES.filter((match) => match.subresource === subresource)
    .map((match) => ({ ...match, targets: match.targets.filter((each) => resourceName(each) === resource) }))
    .filter(({ targets }) => targets.length);
  if (builtIn.length) return builtIn;

  const name = subresource ? `${subresource}-policies` : 'policies';
  const match = { targets: [target], subresource };
  if (ESSENTIAL.includes(resource)) return [{ ...match, name: `essential-${name}`, failurePolicy: 'Ignore' }];
  const [elsewhere, inKubeSystem] = sparingKubeSystem({ ...match, name }) as [Match, Match];
  // A namespace selector lets other cluster-scoped objects through, and they must go to one entry only.
  return [elsewhere, { ...inKubeSystem, scope: 'Namespaced' }];
}

export function targetsOf(rules: readonly ResourceRule[]): { target: Target; subresource: string | undefined }[] {
  return rules.flatMap(({ apiGroups, apiVersions, resources }) =>
    apiGroups.flatMap((group) =>
      apiVersions.flatMap((version) =>
        resources.flatMap((resource) => {
          const [plural = '', subresource] = resource.split('/');
          const isNamespace = !group && plural === 'namespaces';
          return { target: { group, version, plural, ...(isNamespace && { namespaced: false }) }, subresource };
        }),
      ),
    ),
  );
}

export function webhookMatchesOf(rules: readonly ResourceRule[]): Match[] {
  return targetsOf(rules).flatMap(({ target, subresource }) => matchesFor(target, subresource));
}
