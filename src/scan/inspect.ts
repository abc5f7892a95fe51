// What is amiss with a stored object: whatever the webhook would fill or refuse if it were written today.

import { attributesOf } from '../admission/attributes.ts';
import type { Change, Decision, Finding, Outcome } from '../admission/decision.ts';
import { webhookFor } from '../check/api-server.ts';
import { meetsPolicy } from '../check/judged-kinds.ts';
import { creation } from '../check/requests.ts';
import { type ClusterState, ForbiddenLookup } from '../kube/cluster-state.ts';
import { at, isObject, type JsonObject } from '../kube/json.ts';
import type { Resource } from '../kube/kinds.ts';
import { LABELS } from '../kube/metadata.ts';
import type { AdmissionRequest } from '../kube/review.ts';
import type { PolicySet } from '../policy/compile.ts';
import { PHASES, type Rule } from '../policy/rule.ts';
import { TIMEOUT_SECONDS } from '../policy/webhook-entries.ts';
import type { ScanFinding } from './report.ts';
import { isFinished, unbound } from './workloads.ts';

export interface Inspector {
  policies: PolicySet;
  cluster: ClusterState;
}

export interface Inspection {
  findings: ScanFinding[];
  /** False for an object that has ended, or when a rule needed one that the caller may not read. */
  complete: boolean;
}

const FAILING: readonly Outcome[] = ['denied', 'mutated', 'error'];
const DEFAULT_REMEDY = 'Correct the object, or delete it and create it again.';
const RECREATE_REMEDY = 'What the webhook once added no longer fits. If the object does not work, create it again.';

function editsOf({ rule, outcome, proposed }: Finding, { changes }: Decision): Change[] | undefined {
  return outcome === 'mutated' ? changes.filter((change) => change.rule === rule) : proposed;
}

function scanFinding(finding: Finding, decision: Decision, object: JsonObject, rule: Rule | undefined): ScanFinding {
  const { outcome, reason } = finding;
  const missing = editsOf(finding, decision);
  const { remedy = DEFAULT_REMEDY } = rule ?? {};
  return {
    result: FAILING.includes(outcome) ? 'fail' : 'warn',
    rule: finding.rule,
    problem: missing ? `not filled in: ${reason}` : reason,
    remedy: typeof remedy === 'string' ? remedy : remedy(object, !!missing),
    missing,
  };
}

async function storedOnlyFindings(
  stored: JsonObject,
  request: AdmissionRequest,
  { policies, cluster }: Inspector,
): Promise<ScanFinding[]> {
  const target = policies.targetOf(request);
  const rules = PHASES.flatMap((phase): Rule[] => policies.rulesFor(phase, request)).filter(({ inspect }) => inspect);
  if (!target || !rules.length) return [];
  const attributes = attributesOf(request, target, { policies, cluster, timeoutMs: TIMEOUT_SECONDS * 1000 });
  const namespace = request.namespace ? await cluster.namespace(request.namespace) : undefined;
  const subject = { request, namespaceLabels: at(namespace?.object, LABELS), now: Date.now() };
  const findings: ScanFinding[] = [];
  for (const rule of rules) {
    const { mode } = policies.modeFor(rule, subject);
    for (const { message, remedy } of (mode !== 'off' && (await rule.inspect?.(stored, attributes))) || []) {
      findings.push({ result: mode === 'enforce' ? 'fail' : 'warn', rule: rule.id, problem: message, remedy });
    }
  }
  return findings;
}

/** A rule that would take back its own earlier edit. The object may be running well, so that is only a warning. */
function secondThought({ rule, reason }: Finding): ScanFinding {
  return { result: 'warn', rule, problem: `if it were created today: ${reason}`, remedy: RECREATE_REMEDY };
}

function findingsIn(decision: Decision, stored: JsonObject, { rules }: PolicySet): ScanFinding[] {
  const undone = decision.findings.filter((each) =>
    editsOf(each, decision)?.some(({ before }) => before !== undefined && before !== ''),
  );
  const others = decision.findings.flatMap((finding) => {
    const rule = rules.find(({ id }) => id === finding.rule);
    const isUnknown = rule?.needs?.length || decision.causes.get(finding)?.error instanceof ForbiddenLookup;
    if (isUnknown || finding.outcome === 'skipped' || undone.some((each) => each.rule === finding.rule)) return [];
    return [scanFinding(finding, decision, stored, rule)];
  });
  return [...undone.map(secondThought), ...others];
}

export async function inspect(stored: JsonObject, resource: Resource, inspector: Inspector): Promise<Inspection> {
  const { policies, cluster } = inspector;
  const webhook = webhookFor(policies, cluster);
  const { status, ...object } = unbound(stored);
  const request = {
    ...creation(object, { policies, namespace: '', resources: [resource] }),
    dryRun: false,
    isStored: true,
  };
  const hasEnded = isFinished(stored);
  // The object is validated as it is stored, and not as the webhook would have mended it.
  const calls = hasEnded ? [] : [await webhook('mutate', request), await webhook('validate', request)];
  // With no old object there is no ratchet. A user's policy may be for updates alone.
  const update = { ...request, operation: 'UPDATE' as const, object: stored };
  if (!hasEnded && meetsPolicy(request, policies)) calls.push(await webhook('validate', update));
  if (isObject(status)) calls.push(await webhook('validate', { ...update, subResource: 'status' }));

  const causes = calls.flatMap(({ decision }) => [...decision.causes.values()]);
  const findings = [
    ...(hasEnded ? [] : await storedOnlyFindings(stored, request, inspector)),
    ...calls.flatMap(({ decision }) => findingsIn(decision, stored, policies)),
  ];
  return {
    findings: [...new Map(findings.map((each) => [`${each.rule} ${each.problem}`, each])).values()],
    complete: !hasEnded && !causes.some(({ error }) => error instanceof ForbiddenLookup),
  };
}
