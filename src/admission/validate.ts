// The validating phase, with its ratchet: one writer's bad field must not block every other writer.

import { inspect } from 'node:util';
import { at, type JsonObject } from '../kube/json.ts';
import type { ValidatingRule, Violation } from '../policy/rule.ts';
import { addError, addFinding, addViolations, type Evaluation, runOf } from './findings.ts';

// The API server allows nesting that overflows `JSON.stringify`, and a rule that throws fails open.
const WHOLE_VALUE = { depth: 16, maxArrayLength: null, maxStringLength: null, sorted: true };

/** Indexes are left out, since an entry that merely moved within its list is the same violation. */
function identity({ field, severity, value }: Violation, object: JsonObject): string {
  const steps = field.filter((step) => typeof step === 'string');
  return inspect([steps, severity, value === undefined ? at(object, field) : value], WHOLE_VALUE);
}

/** Drops each violation that the stored object has too, in the same field and with the same value. */
async function newViolations(
  rule: ValidatingRule,
  { object, attributes }: Evaluation,
  stored?: JsonObject,
): Promise<Violation[]> {
  const violations = await rule.validate(object, attributes);
  if (!stored || !violations.length || rule.ratchets) return violations;
  const counts = new Map<string, number>();
  const count = (key: string, step: number): number => counts.set(key, (counts.get(key) ?? 0) + step).get(key) ?? 0;
  // A status is validated against the spec, but an edit of the spec must not answer for the status that it found.
  for (const inStatus of new Set(violations.map(({ field }) => field[0] === 'status'))) {
    const baseline = inStatus ? { ...object, status: stored.status } : stored;
    for (const earlier of await rule.validate(baseline, attributes)) {
      if ((earlier.field[0] === 'status') === inStatus) count(identity(earlier, baseline), 1);
    }
  }
  return violations.filter((violation) => count(identity(violation, object), -1) < 0);
}

export async function validate(
  evaluation: Evaluation,
  stored: JsonObject | undefined,
  rules: readonly ValidatingRule[],
): Promise<void> {
  const { exemption } = evaluation;
  for (const rule of rules) {
    const run = runOf(evaluation, rule);
    if (!run) continue;
    try {
      if (!exemption) addViolations(run, await newViolations(rule, evaluation, stored));
      // An exempt update is recorded only when the exemption made a difference, or each status write would be.
      else if (!stored || (await newViolations(rule, evaluation, stored)).length) {
        addFinding(run, { outcome: 'skipped', reason: exemption });
      }
    } catch (error) {
      addError(run, error);
    }
  }
}
