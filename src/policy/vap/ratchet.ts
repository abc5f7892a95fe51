// The ratchet: a failure that the stored object already has must not block a write that has nothing to do with it.

import { at, type JsonObject, type Path } from '../../kube/json.ts';
import { type Activation, activationOf } from '../cel/activation.ts';
import { run } from '../cel/program.ts';
import { Reads } from '../cel/reads.ts';
import type { Failure } from './evaluate.ts';
import { type PolicyPrograms, usesAny } from './expressions.ts';

/** A rule that reads these is about the write itself, and nothing says what they were when the object was stored. */
const ABOUT_THE_WRITER = ['oldObject', 'request.userInfo', 'request.options', 'request.dryRun'];
/** In a matchCondition these only do the job of `resourceRules`. */
const ABOUT_THE_OPERATION = ['request.operation', 'request.subResource', 'request.requestSubResource'];

export interface Trace {
  /** The fields of the object that the validation read. */
  fields: Path[];
  /** Whether the stored object has the same values there, and so fails in the same way. */
  isUnchanged: boolean;
}

/** Runs a failed validation again, noting what it reads. A passing write never pays for this. */
export function trace({ conditions }: PolicyPrograms, failure: Failure, { inputs, allowance }: Activation): Trace {
  const program = failure.validation?.program;
  if (!program || failure.stopped) return { fields: [], isUnchanged: false };
  const object = inputs.object as JsonObject;
  const reads = new Reads(object);
  const { stopped } = run(program.evaluate, activationOf(inputs, allowance, reads));
  // A key that the object lacks and the expression does not spell out was taken from a value, which may be secret.
  const fields = reads
    .fields()
    .filter((path) => at(object, path) !== undefined || program.source.includes(String(path.at(-1))));
  const stored = inputs.oldObject as JsonObject | null;
  const isAboutTheWrite =
    usesAny(program, [...ABOUT_THE_WRITER, ...ABOUT_THE_OPERATION]) ||
    conditions.some((condition) => usesAny(condition, ABOUT_THE_WRITER));
  if (!stored || stopped || isAboutTheWrite || reads.isEmpty) return { fields, isUnchanged: false };
  return { fields, isUnchanged: run(() => reads.areSameIn(stored), activationOf(inputs, allowance)).value === true };
}
