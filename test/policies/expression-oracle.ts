// Asks a real API server and our own CEL about the same expressions, and lists where they differ.

import { activationOf } from '../../src/policy/cel/activation.ts';
import { newAllowance } from '../../src/policy/cel/budget.ts';
import { ExpressionError } from '../../src/policy/cel/parser.ts';
import { compileExpression, run } from '../../src/policy/cel/program.ts';
import { BOOL } from '../../src/policy/cel/types.ts';
import { declarationsFor } from '../../src/policy/vap/inputs.ts';
import type { ControlPlane } from '../harness/control-plane.ts';
import { until } from '../harness/processes.ts';
import { ADMISSION, binding, policy, WIDGETS, widget } from './manifests.ts';

const BATCH = 100;
const environment = { names: declarationsFor(false), variables: [] };
let batches = 0;

/** Makes an expression's value show in an error, where the two sides can be compared. */
export const revealing = (expression: string) => `{'': true}['=%s'.format([dyn([${expression}])])]`;

function ourRefusal(expression: string) {
  try {
    compileExpression(expression, environment, BOOL);
    return undefined;
  } catch (error) {
    if (error instanceof ExpressionError) return error.message;
    throw error;
  }
}

async function theirRefusals(cluster: ControlPlane, expressions: string[]) {
  const { body } = await cluster.call('POST', `${ADMISSION}/validatingadmissionpolicies?dryRun=All`, {
    body: policy('trial', expressions),
  });
  const causes = body.details?.causes ?? [];
  return expressions.map(
    (_, index) => causes.find(({ field }) => field === `spec.validations[${index}].expression`)?.message,
  );
}

/** The one listed difference in wording: this message ends with a type of the server's implementation. */
function errorAnswer(error: string) {
  return `error: ${error.replace(/^(invalid qualifier type): .*/, '$1')}`;
}

function ourAnswer(expression: string, object: object) {
  const { evaluate } = compileExpression(expression, environment, BOOL);
  const { value, error } = run(evaluate, activationOf({ object } as never, newAllowance()));
  return error === undefined ? String(value === true) : errorAnswer(error);
}

async function theirAnswer(cluster: ControlPlane, object: object) {
  const { status, body } = await cluster.call('POST', `${WIDGETS}?dryRun=All`, { body: object });
  if (status === 201) return 'true';
  const [, error] = /' resulted in error: (.*)$/s.exec(body.message) ?? [];
  if (error !== undefined) return errorAnswer(error);
  return body.message.includes('denied request: failed expression') ? 'false' : body.message;
}

/** One policy holds many expressions, and the object's name says which of them is asked. */
async function install(cluster: ControlPlane, expressions: string[]) {
  const name = `batch-${batches++}`;
  const guarded = [...expressions, 'false'].map(
    (each, index) => `object.metadata.name != 'n${index}' ? true : (${each}\n)`,
  );
  const objectSelector = { matchLabels: { batch: name } };
  for (const [plural, body] of [
    ['validatingadmissionpolicies', policy(name, guarded)],
    ['validatingadmissionpolicybindings', binding(name, { matchResources: { objectSelector } })],
  ] as const) {
    const { status, text } = await cluster.call('POST', `${ADMISSION}/${plural}`, { body });
    if (status !== 201) throw new Error(text);
  }
  return {
    expressions,
    objectFor: (index: number, spec: object) => widget(`n${index}`, { spec }, { labels: { batch: name } }),
  };
}

export async function compareExpressions(cluster: ControlPlane, all: string[], specs: object[]) {
  const differences: object[] = [];
  const counts = { refused: 0, true: 0, false: 0, value: 0, error: 0 };
  const installed = [];
  for (let start = 0; start < all.length; start += BATCH) {
    const expressions = all.slice(start, start + BATCH);
    const refusals = await theirRefusals(cluster, expressions);
    const accepted = expressions.filter((expression, index) => {
      const [ours, theirs] = [ourRefusal(expression), refusals[index]];
      if (!ours !== !theirs) differences.push({ expression, ours: ours ?? 'loads', theirs: theirs ?? 'loads' });
      return !ours && !theirs;
    });
    counts.refused += expressions.length - accepted.length;
    installed.push(await install(cluster, accepted));
  }
  for (const { expressions, objectFor } of installed) {
    await until('the policy', async () => (await theirAnswer(cluster, objectFor(expressions.length, {}))) === 'false');
    const cases = expressions.flatMap((expression, index) =>
      (expression.includes('object') ? specs : [{}]).map((spec) => ({
        expression,
        spec,
        object: objectFor(index, spec),
      })),
    );
    for (const { expression, spec, object } of cases) {
      const [ours, theirs] = [ourAnswer(expression, object), await theirAnswer(cluster, object)];
      counts[theirs.includes('no such key: =') ? 'value' : theirs.split(':')[0]]++;
      if (ours !== theirs) differences.push({ expression, ours, theirs, spec });
    }
  }
  return { differences, counts };
}
