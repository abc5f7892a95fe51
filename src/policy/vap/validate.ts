// Judges a write by one policy, under each of its bindings that selects the write.

import { LookupError } from '../../kube/cluster-state.ts';
import type { JsonObject, Path } from '../../kube/json.ts';
import type { AdmissionRequest } from '../../kube/review.ts';
import { type Activation, activationOf } from '../cel/activation.ts';
import { type Allowance, newAllowance } from '../cel/budget.ts';
import type { Attributes, Violation } from '../rule.ts';
import type { Binding } from './bindings.ts';
import { fieldName } from './documents.ts';
import { type Failure, failuresOf, fixedMessage, meetsConditions } from './evaluate.ts';
import type { PolicyPrograms } from './expressions.ts';
import { namespaceInput, requestInput } from './inputs.ts';
import { type Matcher, selectsLabels, type Write } from './matching.ts';
import { trace } from './ratchet.ts';

const MAX_RECORDED_FIELDS = 10;
const MAX_RECORDED_LENGTH = 500;

export interface Policy extends PolicyPrograms {
  matcher: Matcher;
  bindings: Binding[];
  ignoresErrors: boolean;
  /** Each is worked out only for a policy that needs it. */
  usesRequest: boolean;
  usesNamespace: boolean;
}

interface Subject extends Write {
  object: JsonObject;
  stored: JsonObject | undefined;
  namespaceObject?: JsonObject;
}

const allowances = new WeakMap<AdmissionRequest, Allowance>();

/** All the policies that judge a request share one. */
function allowanceOf(request: AdmissionRequest): Allowance {
  const allowance = allowances.get(request) ?? newAllowance();
  allowances.set(request, allowance);
  return allowance;
}

function shortened(text: string): string {
  return text.length > MAX_RECORDED_LENGTH ? `${text.slice(0, MAX_RECORDED_LENGTH)}...` : text;
}

/** What the trail keeps. Unlike a messageExpression or an error, it quotes no value of the object. */
function recordedText({ validation, isError }: Failure, fields: Path[]): string {
  if (!validation) return 'a matchCondition gave an error, or the policy ran out of its cost budget';
  const expression = shortened(validation.program.source.trim().replace(/\s+/g, ' '));
  const lead = isError || !validation.message ? '' : `${fixedMessage(validation)}; `;
  const names = fields.slice(0, MAX_RECORDED_FIELDS).map(fieldName);
  if (fields.length > names.length) names.push(`${fields.length - names.length} more`);
  return `${lead}${isError ? 'error in' : 'failed'} expression: ${expression}${names.length ? `; read ${shortened(names.join(', '))}` : ''}`;
}

function isSelected(matchers: Matcher[], { group, plural, namespaceObject }: Subject, objects: JsonObject[]): boolean {
  const namespace = !group && plural === 'namespaces' ? objects[0] : namespaceObject;
  return matchers.every((matcher) => selectsLabels(matcher, objects, namespace));
}

/** A write that brings an object under a policy, by a label for example, has no earlier failure to point to. */
function coveredStored(
  policy: Policy,
  { matcher }: Binding,
  subject: Subject,
  { inputs, allowance }: Activation,
): boolean {
  const { stored } = subject;
  return (
    !!stored &&
    isSelected([policy.matcher, matcher], subject, [stored]) &&
    meetsConditions(policy, activationOf({ ...inputs, object: stored }, allowance)) === true
  );
}

function violationsWith(policy: Policy, binding: Binding, subject: Subject, params: JsonObject | null): Violation[] {
  const { object, stored, request, namespaceObject } = subject;
  const inputs = {
    object,
    oldObject: stored ?? null,
    params,
    request: policy.usesRequest ? requestInput(request) : null,
    namespaceObject: policy.usesNamespace && namespaceObject ? namespaceInput(namespaceObject) : null,
  };
  const activation = activationOf(inputs, allowanceOf(request));
  const applies = meetsConditions(policy, activation);
  if (!applies) return [];
  return (applies === true ? failuresOf(policy, activation) : [applies]).flatMap((failure): Violation[] => {
    if (failure.isError && policy.ignoresErrors) return [];
    const { fields, isUnchanged } = trace(policy, failure, activation);
    if (isUnchanged && coveredStored(policy, binding, subject, activation)) return [];
    const reason = failure.isError ? 'Invalid' : failure.validation?.reason;
    const recorded = recordedText(failure, fields);
    return [
      { field: fields[0] ?? [], severity: 'deny', message: failure.message, recorded, reason, mode: binding.mode },
    ];
  });
}

function violationsUnder(policy: Policy, binding: Binding, subject: Subject): Violation[] {
  const { object, stored } = subject;
  if (!isSelected([policy.matcher, binding.matcher], subject, stored ? [object, stored] : [object])) return [];
  const params = binding.paramsFor(subject.namespace);
  if (typeof params !== 'string') return params.flatMap((each) => violationsWith(policy, binding, subject, each));
  const message = `failed to configure binding: ${params}`;
  return policy.ignoresErrors ? [] : [{ field: [], severity: 'deny', message, reason: 'Invalid', mode: binding.mode }];
}

/** Bindings may overlap. They are in the order of their modes, so the strictest one's violation is kept. */
function withoutRepeats(violations: Violation[]): Violation[] {
  return violations.filter(
    ({ message, recorded }, index) =>
      violations.findIndex((each) => each.message === message && each.recorded === recorded) === index,
  );
}

export function validate(
  policy: Policy,
  object: JsonObject,
  { request, target, cluster }: Attributes,
): Violation[] | Promise<Violation[]> {
  const { group, plural } = target;
  const namespace = (!group && plural === 'namespaces') || !request.namespace ? undefined : request.namespace;
  const subject: Subject = { request, group, plural, namespace, object, stored: request.oldObject ?? undefined };
  if (!policy.matcher.selectsResource(subject)) return [];
  const bindings = policy.bindings.filter(({ matcher }) => matcher.selectsResource(subject));
  const violations = (): Violation[] =>
    withoutRepeats(bindings.flatMap((binding) => violationsUnder(policy, binding, subject)));

  const needsNamespace = bindings.some(
    ({ matcher }) =>
      policy.usesNamespace || policy.matcher.namespaceSelector.length || matcher.namespaceSelector.length,
  );
  if (!namespace || !needsNamespace) return violations();
  return cluster.namespace(namespace).then((found) => {
    if (!found) throw new LookupError(`the namespace ${namespace} is not known yet`);
    subject.namespaceObject = found.object;
    return violations();
  });
}
