// Which kinds `check` judges: those of the policy set, and the workloads that create them.

import { show } from '../kube/format.ts';
import type { JsonObject } from '../kube/json.ts';
import { apiVersionOf, type GroupKind, guessPlural, kindOf } from '../kube/kinds.ts';
import type { AdmissionRequest } from '../kube/review.ts';
import type { Manifest } from '../manifest/manifests.ts';
import type { PolicySet } from '../policy/compile.ts';
import type { Match, Target } from '../policy/rule.ts';
import { selects } from '../policy/webhook-entries.ts';
import { creation, mistakeIn } from './requests.ts';
import { childrenOf, WORKLOADS } from './workloads.ts';

/**
 * Whether a rule is meant for such an object or its status, even if it has nothing to say of this one. A match that
 * needs conditions does not count: without them it selects far more than its rule wants.
 */
export function isJudged(request: AdmissionRequest, policies: PolicySet): boolean {
  const target = policies.targetOf(request);
  const covers = (match: Match): boolean =>
    !match.needsConditions &&
    match.targets.some(({ group, plural }) => plural === target?.plural && group === target.group) &&
    selects(match, request);
  return policies.rules.some((rule) => policies.isOn(rule) && rule.match.some(covers));
}

/** Whether one of the user's own policies is on for a write. Only a rule that came from a file has a hash. */
export function meetsPolicy(request: AdmissionRequest, policies: PolicySet): boolean {
  return policies.rulesFor('validate', request).some((rule) => rule.hash && policies.isOn(rule));
}

function leadsToRule(object: JsonObject, policies: PolicySet): boolean {
  return (
    isJudged(creation(object, { policies, namespace: 'default' }), policies) ||
    childrenOf(object).some((child) => leadsToRule(child.object, policies))
  );
}

/** A workload counts if a rule that is on would meet a plain one, or what it creates. */
export function judgedTargets(policies: PolicySet): Target[] {
  const spec = { template: {}, replicatedJobs: [{}] };
  return [...policies.targets, ...WORKLOADS].filter(
    (each) => !each.kind || leadsToRule({ apiVersion: apiVersionOf(each), kind: each.kind, spec }, policies),
  );
}

/** Whether a broken file that holds this kind should have been judged. It may lack its `apiVersion` or its `kind`. */
export function seemsJudged({ group, kind }: GroupKind, targets: readonly Target[]): boolean {
  return targets.some((each) =>
    kind ? (!group || each.group === group) && each.plural === guessPlural(kind) : group !== '' && each.group === group,
  );
}

function essence(text: string): string {
  return text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^a-z0-9]/g, '');
}

/** A misspelt kind would otherwise pass as one that is none of our business. */
export function refuseMisspeltKind(manifest: Manifest, targets: readonly Target[]): void {
  const { kind, group } = kindOf(manifest.object);
  const alike = targets.filter(
    (each) => each.kind && essence(each.kind) === essence(kind) && (!group || essence(each.group) === essence(group)),
  );
  const [meant] = alike;
  if (!meant || alike.some((each) => each.kind === kind && each.group === group)) return;
  const found = `there is no kind ${show(kind)} in ${show(manifest.object.apiVersion)}`;
  throw mistakeIn(manifest, ['kind'], `${found}; expected ${meant.kind} in ${apiVersionOf(meant)}`);
}
