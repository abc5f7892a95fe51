// Values as YAML that kubectl reads back as they were.

import type { Json } from '../kube/json.ts';
import { writeString } from './scalars.ts';

function fieldsOf(value: object): [string, Json][] {
  return Object.entries(value).filter(([, field]) => field !== undefined);
}

/** On one line. */
export function flowText(value: Json): string {
  if (typeof value === 'string') return writeString(value);
  if (value === null || typeof value !== 'object') return String(value);
  if (Array.isArray(value)) return `[${value.map(flowText).join(', ')}]`;
  const fields = fieldsOf(value).map(([key, field]) => `${writeString(key)}: ${flowText(field)}`);
  return `{${fields.join(', ')}}`;
}

/** Whether a value is written on lines of its own. */
export function takesLines(value: Json): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return (Array.isArray(value) ? value : fieldsOf(value)).length > 0;
}

/** Whole lines, each indented by at least `column` spaces. */
export function blockText(value: Json, column = 0): string {
  const indent = ' '.repeat(column);
  if (!takesLines(value)) return `${indent}${flowText(value)}\n`;
  if (Array.isArray(value))
    return value.map((item) => `${indent}- ${blockText(item, column + 2).trimStart()}`).join('');
  return fieldsOf(value as object)
    .map(([key, field]) => {
      const rest = takesLines(field) ? `\n${blockText(field, column + 2)}` : ` ${flowText(field)}\n`;
      return `${indent}${writeString(key)}:${rest}`;
    })
    .join('');
}
