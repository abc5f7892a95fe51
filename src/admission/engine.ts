import { at, type JsonObject } from '../kube/json.ts';
import { isBeingDeleted, LABELS } from '../kube/metadata.ts';
import type { AdmissionRequest } from '../kube/review.ts';
import type { MutatingRule, Phase } from '../policy/rule.ts';
import { type AdmitOptions, attributesOf } from './attributes.ts';
import { decide } from './decide.ts';
import type { Decision } from './decision.ts';
import { type Evaluation, type Mutation, NO_MUTATION } from './findings.ts';
import { isMarked } from './markers.ts';
import { mutate } from './mutate.ts';
import { restore } from './restore.ts';
import { validate } from './validate.ts';

function mutateOrRestore(
  evaluation: Evaluation,
  stored: JsonObject | undefined,
  rules: MutatingRule[],
): Promise<Mutation> | Mutation {
  if (!stored) return mutate(evaluation, rules);
  if (isMarked(stored)) return restore(evaluation, stored, rules);
  const asking = rules.filter((rule) => rule.mutatesUpdate?.(stored, evaluation.object));
  return asking.length ? mutate(evaluation, asking) : NO_MUTATION;
}

/** Runs the rules of one phase on a request. Never rejects: a rule that throws becomes a finding. */
export async function admit(phase: Phase, request: AdmissionRequest, options: AdmitOptions): Promise<Decision> {
  const { policies } = options;
  const { object, operation } = request;
  const target = policies.targetOf(request);
  if (!target || !object || (operation !== 'CREATE' && operation !== 'UPDATE')) {
    return decide(new Map(), NO_MUTATION, () => false);
  }

  const stored = (operation === 'UPDATE' && request.oldObject) || undefined;
  const exemption = policies.exemption(request.namespace, request.userInfo.username);
  const namespace =
    policies.needsNamespaceLabels && request.namespace ? await options.cluster.namespace(request.namespace) : undefined;
  const subject = { request, namespaceLabels: at(namespace?.object, LABELS), now: Date.now() };
  const attributes = attributesOf(request, target, options, subject);
  const evaluation: Evaluation = { object, policies, attributes, subject, exemption, findings: new Map() };
  let mutation = NO_MUTATION;
  if (phase === 'mutate') {
    mutation = await mutateOrRestore(evaluation, stored, policies.rulesFor(phase, request));
  } else if (!isBeingDeleted(object) && !isBeingDeleted(stored)) {
    await validate(evaluation, stored, policies.rulesFor(phase, request));
  }
  const refusesOnFailure = (): boolean =>
    !exemption && !isBeingDeleted(stored) && policies.refusesOnFailure(phase, request);
  return decide(evaluation.findings, mutation, refusesOnFailure);
}
