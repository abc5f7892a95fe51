import { show } from '../../../kube/format.ts';
import { isAbsent, isObject, type Json } from '../../../kube/json.ts';
import { expressionRequirements, soleValue } from '../../../kube/selectors.ts';
import { type Check, deny, expecting, fields, listOf, oneOf } from '../../field-checks.ts';
import type { Problem } from '../../rule.ts';
import { COMMANDS, NODE_CHOICES } from './plan.ts';

export const NODES_ANNOTATION = 'kube-usher.io/nodes';

const NODE_FILTERS: readonly Json[] = ['', 'All', 'Head', 'Tail'];

function commandEntry(entry: Json, field: string): Problem[] {
  const keys = isObject(entry) ? Object.keys(entry).filter((key) => !isAbsent(entry[key])) : [];
  const commands = keys.filter((key) => COMMANDS.includes(key));
  if (commands.length === 1) return [];
  const found = commands.length ? `${commands.length} commands (${commands.join(', ')})` : 'no known command';
  return [deny(`${field} has ${found}; expected exactly one, such as "pass: {}"`)];
}

// The operator flattens the selector to a map of labels, and fails on an expression that does not fit one.
function flatExpressions(selector: Json, field: string): Problem[] {
  return expressionRequirements(selector, ['matchExpressions']).flatMap((expression, index) => {
    if (soleValue(expression) !== undefined) return [];
    const { key, operator, values } = expression;
    const found = `is ${show(operator)} with ${values.length} value${values.length === 1 ? '' : 's'}`;
    return [deny(`${field}.matchExpressions[${index}] ${found}; expected "In" with one value`, [key, ...values])];
  });
}

/** What holds for a TaskGroup's spec, and so for each entry of a custom workflow, which becomes one. */
export const groupSpec: Check = fields({
  selector: flatExpressions,
  nodeFilter: expecting('"All", "Head" or "Tail", since anything else means every node', (value) =>
    NODE_FILTERS.includes(value),
  ),
  template: fields({ spec: fields({ commands: listOf(commandEntry) }) }),
});

export const nodeChoice: Check = oneOf(NODE_CHOICES);
