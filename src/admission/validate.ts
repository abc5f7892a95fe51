// The validating phase.

import { inspect } from 'node:util';
import type { JsonObject } from '../kube/json.ts';
import type { Problem, ValidatingRule } from '../policy/rule.ts';
import type { Case } from './attributes.ts';
import { addError, addProblems, addSkip } from './findings.ts';

// The API server allows nesting that overflows `JSON.stringify`, and a rule that throws fails open.
const WHOLE_VALUE = { depth: 16, maxArrayLength: null, maxStringLength: null, breakLength: Number.POSITIVE_INFINITY };

/** An entry that merely moved within its list is the same finding. */
function identity({ message, value }: Problem): string {
  return `${message.replace(/\[\d+\]/g, '[]')}\n${inspect(value, WHOLE_VALUE)}`;
}

/** The ratchet: one writer's bad field must not block every other writer. */
function newProblems(problems: Problem[], earlier: Problem[]): Problem[] {
  const counts = new Map<string, number>();
  for (const key of earlier.map(identity)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return problems.filter((problem) => {
    const key = identity(problem);
    const left = counts.get(key) ?? 0;
    counts.set(key, left - 1);
    return left <= 0;
  });
}

async function judge(
  rule: ValidatingRule,
  { object, context }: Case,
  stored: JsonObject | undefined,
): Promise<Problem[]> {
  const problems = await rule.judge(object, context);
  if (!stored || !problems.length) return problems;
  // A status is judged against the spec, but an edit of the spec must not answer for the status that it found there.
  const baseline = rule.parts.includes('status') ? { ...object, status: stored.status } : stored;
  const earlier = await rule.judge(baseline, context);
  return earlier.length ? newProblems(problems, earlier) : problems;
}

/** An exempt update is recorded only when the exemption made a difference, or each status write would be. */
async function isWorthRecording(rule: ValidatingRule, request: Case, stored: JsonObject | undefined): Promise<boolean> {
  return !stored || (await judge(rule, request, stored)).length > 0;
}

export async function validate(
  request: Case,
  stored: JsonObject | undefined,
  rules: readonly ValidatingRule[],
): Promise<void> {
  const { settings, exemption, verdict } = request;
  for (const rule of rules) {
    const mode = settings.modeOf(rule);
    if (mode === 'off') continue;
    try {
      if (!exemption) addProblems(verdict, rule, mode, await judge(rule, request, stored));
      else if (await isWorthRecording(rule, request, stored)) addSkip(verdict, rule, mode, exemption);
    } catch (error) {
      addError(verdict, rule, mode, error);
    }
  }
}
