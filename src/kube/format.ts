// How users' values appear in messages.

import { isAbsent, type Json, type Path } from './json.ts';

/** Tells the user something beside a command's result. */
export type Remark = (text: string) => void;

const MAX_SHOWN = 64;

/** A value as a message shows it. Maps and lists are only named, since they may hold anything. */
export function show(value: Json | undefined): string {
  if (isAbsent(value)) return 'absent';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'an object';
  if (typeof value !== 'string') return String(value);
  return JSON.stringify(value.length > MAX_SHOWN ? `${value.slice(0, MAX_SHOWN)}...` : value);
}

/** Such as `status.conditions[0].type`, or `metadata.labels["a.b/c"]`. */
export function fieldName(field: Path): string {
  return field
    .map((step) => (/^[A-Za-z]\w*$/.test(`${step}`) ? `.${step}` : `[${show(step)}]`))
    .join('')
    .replace(/^\./, '');
}

export function orList(words: readonly string[]): string {
  return words.length > 1 ? `${words.slice(0, -1).join(', ')} or ${words.at(-1)}` : words.join('');
}

/** Spells out control and direction characters, so that a user's text cannot drive the terminal or forge a line. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
