// What is amiss with a stored object: whatever the webhook would fill or refuse if it were written today.

import { attributesOf } from '../admission/attributes.ts';
import type { Change, Decision, Finding, Outcome } from '../admission/decision.ts';
import { statusWrite, webhookFor } from '../check/api-server.ts';
import { creation } from '../check/requests.ts';
import { type ClusterState, ForbiddenLookup } from '../kube/cluster-state.ts';
import { at, isObject, type Json, type JsonObject, listAt, textAt } from '../kube/json.ts';
import { JOB, resourceOf } from '../kube/kinds.ts';
import { hasKind } from '../kube/metadata.ts';
import type { AdmissionRequest } from '../kube/review.ts';
import type { PolicySet } from '../policy/compile.ts';
import type { Target } from '../policy/rule.ts';
import { TIMEOUT_SECONDS } from '../policy/webhook-entries.ts';

export interface ScanFinding {
  /** `fail` is what a rule in `enforce` mode would have filled or refused. */
  result: 'fail' | 'warn';
  rule: string;
  problem: string;
  remedy: string;
  /** What the webhook would have added. */
  missing?: Change[];
}

export interface Inspector {
  policies: PolicySet;
  cluster: ClusterState;
}

const POD = resourceOf('v1', 'Pod');
const FAILING: readonly Outcome[] = ['denied', 'mutated', 'error'];

function scanFinding(
  { rule, outcome, reason, proposed }: Finding,
  { changes }: Decision,
  object: JsonObject,
  policies: PolicySet,
): ScanFinding {
  const missing = outcome === 'mutated' ? changes.filter((change) => change.rule === rule) : proposed;
  const { remedy = 'Correct the object, or delete it and create it again.' } =
    policies.rules.find(({ id }) => id === rule) ?? {};
  return {
    result: FAILING.includes(outcome) ? 'fail' : 'warn',
    rule,
    problem: missing ? `not filled in: ${reason}` : reason,
    remedy: typeof remedy === 'string' ? remedy : remedy(object, !!missing),
    missing,
  };
}

async function storedOnlyFindings(
  stored: JsonObject,
  request: AdmissionRequest,
  inspector: Inspector,
): Promise<ScanFinding[]> {
  const { policies } = inspector;
  const attributes = attributesOf(request, policies.targetOf(request) as Target, {
    ...inspector,
    timeoutMs: TIMEOUT_SECONDS * 1000,
  });
  const findings: ScanFinding[] = [];
  for (const rule of [...policies.rulesFor('mutate', request), ...policies.rulesFor('validate', request)]) {
    const mode = policies.modeOf(rule);
    for (const { message, remedy } of (mode !== 'off' && (await rule.inspect?.(stored, attributes))) || []) {
      findings.push({ result: mode === 'enforce' ? 'fail' : 'warn', rule: rule.id, problem: message, remedy });
    }
  }
  return findings;
}

/** Nothing of a Job or a Pod that has ended is at risk, and under GitOps, deleting it would run it again. */
export function isFinished(object: JsonObject): boolean {
  if (hasKind(object, POD)) return ['Succeeded', 'Failed'].includes(textAt(object, ['status', 'phase']) ?? '');
  const ends = (each: Json): boolean =>
    at(each, ['status']) === 'True' && ['Complete', 'Failed'].includes(textAt(each, ['type']) ?? '');
  return hasKind(object, JOB) && listAt(object, ['status', 'conditions']).some(ends);
}

/** `complete` is false for an object that has ended, or when a rule needed one that the caller may not read. */
export async function inspect(
  stored: JsonObject,
  inspector: Inspector,
): Promise<{ findings: ScanFinding[]; complete: boolean }> {
  const { policies, cluster } = inspector;
  const webhook = webhookFor(policies, cluster);
  const { status, ...object } = stored;
  const request = { ...creation(object, { policies, namespace: '' }), dryRun: false, isStored: true };
  // The object is validated as it is stored, and not as the webhook would have mended it.
  const hasEnded = isFinished(stored);
  const calls = hasEnded ? [] : [await webhook('mutate', request), await webhook('validate', request)];
  if (isObject(status)) calls.push(await webhook('validate', statusWrite(request, object, status)));

  const findings = hasEnded ? [] : await storedOnlyFindings(stored, request, inspector);
  let complete = !hasEnded;
  for (const { decision } of calls) {
    for (const finding of decision.findings) {
      if (decision.causes.get(finding)?.error instanceof ForbiddenLookup) complete = false;
      else if (finding.outcome !== 'skipped') findings.push(scanFinding(finding, decision, stored, policies));
    }
  }
  return { findings, complete };
}
