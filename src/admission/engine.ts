import { FAMILIES, type Family, familyOf } from '../kube/kinds.ts';
import { isBeingDeleted } from '../kube/metadata.ts';
import { RULES } from '../policy/builtin/index.ts';
import type { MutatingRule, Phase, Rule, ValidatingRule } from '../policy/rule.ts';
import { refusesOnFailure } from '../policy/webhook-entries.ts';
import { type Case, type Circumstances, contextOf } from './attributes.ts';
import type { Decision } from './decision.ts';
import { decide, type Mutation, NO_MUTATION, type Verdict } from './findings.ts';
import { fill } from './mutate.ts';
import { restore } from './restore.ts';
import type { AdmissionRequest } from './review.ts';
import { validate } from './validate.ts';

export interface EngineOptions {
  /** Refuse, rather than admit, when a rule cannot answer. */
  failClosed?: boolean;
  rules?: readonly Rule[];
}

/** Never rejects: a rule that throws becomes a finding. */
export type Engine = (phase: Phase, request: AdmissionRequest, circumstances: Circumstances) => Promise<Decision>;

interface FamilyRules {
  mutating: MutatingRule[];
  main: ValidatingRule[];
  status: ValidatingRule[];
}

function rulesOf(family: Family, all: readonly Rule[]): FamilyRules {
  const rules = all.filter(({ families }) => families.includes(family));
  const validating = rules.filter((rule) => rule.phase === 'validate');
  return {
    mutating: rules.filter((rule) => rule.phase === 'mutate'),
    main: validating.filter(({ parts }) => parts.includes('main')),
    status: validating.filter(({ parts }) => parts.includes('status')),
  };
}

function mutate(
  { subResource, operation, oldObject }: AdmissionRequest,
  request: Case,
  rules: FamilyRules,
): Promise<Mutation> | Mutation {
  if (subResource) return NO_MUTATION;
  return operation === 'UPDATE' && oldObject
    ? restore(request, oldObject, rules.mutating)
    : fill(request, rules.mutating);
}

async function judge(
  { subResource, operation, oldObject }: AdmissionRequest,
  request: Case,
  rules: FamilyRules,
): Promise<Mutation> {
  const stored = (operation === 'UPDATE' && oldObject) || undefined;
  const applies =
    !isBeingDeleted(request.object) && !isBeingDeleted(stored) && (!subResource || subResource === 'status');
  if (applies) await validate(request, stored, subResource ? rules.status : rules.main);
  return NO_MUTATION;
}

export function createEngine({ failClosed = false, rules = RULES }: EngineOptions = {}): Engine {
  const byFamily = new Map(FAMILIES.map((family) => [family, rulesOf(family, rules)]));

  return async (phase, review, circumstances) => {
    const verdict: Verdict = { findings: [], crashes: [] };
    const { object, operation } = review;
    const family = familyOf(review.kind);
    const familyRules = family && byFamily.get(family);
    if (!familyRules || !object || (operation !== 'CREATE' && operation !== 'UPDATE')) {
      return decide(verdict, NO_MUTATION, () => false);
    }

    const { settings } = circumstances;
    const exemption = settings.exemption(review.namespace, review.userInfo.username);
    const request: Case = { object, settings, context: contextOf(review, family, circumstances), exemption, verdict };
    const mutation = await (phase === 'mutate' ? mutate : judge)(review, request, familyRules);
    const spared = (): boolean => exemption !== undefined || isBeingDeleted(review.oldObject);
    return decide(verdict, mutation, () => !spared() && refusesOnFailure(phase, review, failClosed));
  };
}
