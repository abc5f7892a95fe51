import { fieldName, orList, show } from '../../../kube/format.ts';
import { at, isAbsent, isObject, type Json, type Path } from '../../../kube/json.ts';
import { ANNOTATIONS, annotationOf } from '../../../kube/metadata.ts';
import { expressionRequirements, soleValue } from '../../../kube/selectors.ts';
import { deny, expecting, type FieldCheck, fields, listOf } from '../../field-checks.ts';
import type { Violation } from '../../rule.ts';
import { COMMANDS, NODE_CHOICES } from './plan.ts';

export const NODES_ANNOTATION = 'kube-usher.io/nodes';

const NODE_FILTERS: readonly Json[] = ['', 'All', 'Head', 'Tail'];

function commandEntry(entry: Json, field: Path): Violation[] {
  const keys = isObject(entry) ? Object.keys(entry).filter((key) => !isAbsent(entry[key])) : [];
  const commands = keys.filter((key) => COMMANDS.includes(key));
  if (commands.length === 1) return [];
  const found = commands.length ? `${commands.length} commands (${commands.join(', ')})` : 'no known command';
  return [deny(field, `${fieldName(field)} has ${found}; expected exactly one, such as "pass: {}"`, commands)];
}

// The operator flattens the selector to a map of labels, and fails on an expression that does not fit one.
function flatExpressions(selector: Json, field: Path): Violation[] {
  return expressionRequirements(selector, ['matchExpressions']).flatMap((expression, index) => {
    if (soleValue(expression) !== undefined) return [];
    const { operator, values } = expression;
    const found = `is ${show(operator)} with ${values.length} value${values.length === 1 ? '' : 's'}`;
    const path = [...field, 'matchExpressions', index];
    return [deny(path, `${fieldName(path)} ${found}; expected "In" with one value`)];
  });
}

/** What holds for a TaskGroup's spec, and so for each entry of a custom workflow, which becomes one. */
export const groupSpec: FieldCheck = fields({
  selector: flatExpressions,
  nodeFilter: expecting('"All", "Head" or "Tail", since anything else means every node', (value) =>
    NODE_FILTERS.includes(value),
  ),
  template: fields({ spec: fields({ commands: listOf(commandEntry) }) }),
});

/** Checks the annotation of a group, or of the workflow's entry at `root`. */
export function nodeChoiceViolations(object: Json, root: Path = []): Violation[] {
  const asked = annotationOf(at(object, root), NODES_ANNOTATION);
  if (asked === undefined || NODE_CHOICES.some((choice) => choice === asked)) return [];
  const found = `${root.length ? `${fieldName(root)}'s` : 'the'} annotation ${NODES_ANNOTATION} is ${show(asked)}`;
  return [deny([...root, ...ANNOTATIONS, NODES_ANNOTATION], `${found}; expected ${orList(NODE_CHOICES.map(show))}`)];
}
