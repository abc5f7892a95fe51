// Every function that an expression may call.

import { CONVERSIONS } from './conversions.ts';
import { FORMAT } from './format.ts';
import { LISTS } from './lists.ts';
import type { Overload } from './overload.ts';
import { QUANTITIES } from './quantity.ts';
import { REGEX } from './regex.ts';
import { STANDARD } from './standard.ts';
import { STRINGS } from './strings.ts';
import { TIME } from './time.ts';

const byName = new Map<string, Overload[]>();
for (const overload of [STANDARD, CONVERSIONS, STRINGS, FORMAT, LISTS, REGEX, QUANTITIES, TIME].flat()) {
  byName.set(overload.name, [...(byName.get(overload.name) ?? []), overload]);
}

export function overloadsOf(name: string): readonly Overload[] | undefined {
  return byName.get(name);
}
