import { at, isAbsent, isObject, type Json, listAt, type Path, textAt, textEntriesAt } from './json.ts';

/** One condition on labels, as label selectors and node affinities both spell it. */
export interface Requirement {
  key: string;
  operator: string;
  values: readonly string[];
}

export function equals(key: string, value: string): Requirement {
  return { key, operator: 'In', values: [value] };
}

/** The requirements of a map of labels, such as `matchLabels` or a pod's `nodeSelector`. */
export function labelRequirements(root: Json | undefined, path: Path): Requirement[] {
  return textEntriesAt(root, path).map(([key, value]) => equals(key, value));
}

export function expressionRequirements(root: Json | undefined, path: Path): Requirement[] {
  return listAt(root, path).map((expression) => ({
    key: textAt(expression, ['key']) ?? '',
    operator: textAt(expression, ['operator']) ?? '',
    values: listAt(expression, ['values']).filter((value) => typeof value === 'string'),
  }));
}

export function selectorRequirements(selector: Json | undefined): Requirement[] {
  return [...labelRequirements(selector, ['matchLabels']), ...expressionRequirements(selector, ['matchExpressions'])];
}

/** Whether a label's value, which is absent if the label is, meets a label selector's requirement. */
export function meets({ operator, values }: Requirement, value: Json | undefined): boolean {
  if (operator === 'Exists' || operator === 'DoesNotExist') return isAbsent(value) === (operator === 'DoesNotExist');
  return values.includes(value as string) === (operator === 'In');
}

/** The one value that a requirement allows, if it is of that form. */
export function soleValue({ operator, values }: Requirement): string | undefined {
  return operator === 'In' && values.length === 1 ? values[0] : undefined;
}

/** An empty selector matches everything. One that is malformed is not empty: the API server refuses it. */
export function isEmptySelector(selector: Json | undefined): boolean {
  if (isAbsent(selector)) return true;
  if (!isObject(selector)) return false;
  const labels = at(selector, ['matchLabels']) ?? {};
  const expressions = at(selector, ['matchExpressions']) ?? [];
  return isObject(labels) && Object.values(labels).every(isAbsent) && Array.isArray(expressions) && !expressions.length;
}
