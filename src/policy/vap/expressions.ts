// Compiles all the expressions of one policy.

import { printable } from '../../kube/format.ts';
import { at, type Path } from '../../kube/json.ts';
import { lineOf } from '../../manifest/document.ts';
import type { Manifest } from '../../manifest/manifests.ts';
import { ExpressionError } from '../cel/parser.ts';
import { type CelEnvironment, compileExpression, type Program } from '../cel/program.ts';
import { BOOL, type CelType, STRING } from '../cel/types.ts';
import type { Violation } from '../rule.ts';
import { type Declared, fieldName, placeOf, refuse } from './documents.ts';
import { declarationsFor } from './inputs.ts';
import type { PolicySpec } from './schema.ts';

export interface Validation {
  program: Program;
  message: string | undefined;
  messageProgram: Program | undefined;
  reason: Violation['reason'];
}

export interface PolicyPrograms {
  conditions: Program[];
  validations: Validation[];
}

/** How many lines below its key a place in an expression is: found by counting the characters that are not spaces. */
function linesBelow(manifest: Manifest, field: Path, offset: number): number {
  const lines = manifest.source.text.split('\n').slice(lineOf(manifest.source, manifest, field) - 1);
  if (!/:\s*[|>][-+\d]*\s*(#.*)?$/.test(lines[0] ?? '')) return 0;
  const visible = (text: string): number => text.replace(/\s/g, '').length;
  let left = visible(String(at(manifest.object, field)).slice(0, offset + 1));
  return (
    lines.slice(1).findIndex((line) => {
      left -= visible(line);
      return left <= 0;
    }) + 1
  );
}

function compileAt(manifest: Manifest, field: Path, environment: CelEnvironment, expected?: CelType): Program {
  try {
    return compileExpression(at(manifest.object, field) as string, environment, expected);
  } catch (error) {
    // The stack overflows on a very long chain of operators.
    if (error instanceof RangeError) refuse(manifest, field, `${fieldName(field)}: it is nested too deeply`);
    if (!(error instanceof ExpressionError)) throw error;
    const place = placeOf(manifest, field, linesBelow(manifest, field, error.offset));
    throw new Error(printable(`${place}: ${fieldName(field)}: ${error.message}`));
  }
}

export function compilePrograms({ spec, manifest }: Declared<PolicySpec>): PolicyPrograms {
  const names = declarationsFor(Boolean(spec.paramKind));
  const variables: { name: string; program: Program }[] = [];
  const environment = { names, variables };
  for (const [index, { name }] of (spec.variables ?? []).entries()) {
    variables.push({ name, program: compileAt(manifest, ['spec', 'variables', index, 'expression'], environment) });
  }
  return {
    conditions: (spec.matchConditions ?? []).map((_, index) =>
      compileAt(manifest, ['spec', 'matchConditions', index, 'expression'], { names }, BOOL),
    ),
    validations: spec.validations.map(({ message, messageExpression, reason }, index) => ({
      program: compileAt(manifest, ['spec', 'validations', index, 'expression'], environment, BOOL),
      message: message?.trim() || undefined,
      messageProgram: messageExpression
        ? compileAt(manifest, ['spec', 'validations', index, 'messageExpression'], environment, STRING)
        : undefined,
      reason: reason ?? 'Invalid',
    })),
  };
}

/** Whether a program reads one of these, such as `oldObject` or `request.userInfo`, or something that holds it. */
export function usesAny({ uses }: Program, names: readonly string[]): boolean {
  return [...uses].some((use) => names.some((name) => `${use}.`.startsWith(`${name}.`) || name.startsWith(`${use}.`)));
}
