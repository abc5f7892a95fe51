// Regular expressions, by a port of the engine that the API server uses. Its time grows linearly with the text.

import { RE2JS, RE2JSException } from 're2js';
import { spendTimeOn, traversalCost } from '../budget.ts';
import { fail } from '../values.ts';
import { type Overload, overload } from './overload.ts';

/** Patterns that params or objects supply. Each may grow to megabytes, so few are kept. */
const MAX_CACHED = 64;
const cached = new Map<string, RE2JS>();
const literals = new Map<string, RE2JS>();

function compile(pattern: string, errorPrefix = ''): RE2JS {
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    return fail(errorPrefix + error.message);
  }
}

/** Counted repetitions multiply the work of compiling, and Unicode classes leave it with no useful bound. */
function worstCompileSteps(pattern: string): number {
  if (/\\[px]|[^ -~]/i.test(pattern)) return Infinity;
  return 5000 + pattern.length * (pattern.includes('{') ? 20_000 : 500);
}

/** Compiles a pattern that is written in an expression, at load. */
export function preparePattern(pattern: string): null {
  if (!literals.has(pattern)) literals.set(pattern, compile(pattern));
  return null;
}

/** At worst, each instruction of the pattern runs for each character that is read. */
function search<T>(pattern: string, characters: number, errorPrefix: string, work: (regex: RE2JS) => T): T {
  const home = literals.has(pattern) ? literals : cached;
  const regex = home.get(pattern) ?? spendTimeOn(worstCompileSteps(pattern), () => compile(pattern, errorPrefix));
  // A search that is interrupted may leave the engine's tables half written, so only one that ends puts it back.
  home.delete(pattern);
  const result = spendTimeOn(100 + characters * regex.programSize() * 5, () => work(regex));
  if (regex.programSize() < 10_000 || home === literals) home.set(pattern, regex);
  if (cached.size > MAX_CACHED) cached.delete(cached.keys().next().value as string);
  return result;
}

function matches(text: string, pattern: string): boolean {
  return search(pattern, text.length, '', (regex) => regex.test(text));
}

function findAll(text: string, pattern: string, limit = -1n): string[] {
  const most = limit < 0 ? text.length + 1 : Number(limit);
  // Each search may read to the end of the text before it settles on a match.
  return search(pattern, text.length * most, 'Illegal regex: ', (regex) => {
    const matcher = regex.matcher(text);
    const found: string[] = [];
    for (let end = -1; found.length < most && matcher.find(); end = matcher.end()) {
      // Go leaves out an empty match right after another match.
      if (matcher.end() > end) found.push(matcher.group() ?? '');
    }
    return found;
  });
}

const cost = (text: string, pattern: string): number => traversalCost(text.length + 1) * Math.ceil(pattern.length / 4);

export const REGEX: Overload[] = [
  overload('matches(string, string): bool', matches, cost),
  overload('.matches(string, string): bool', matches, cost),
  overload(
    '.find(string, string): string',
    (text: string, pattern: string) => findAll(text, pattern, 1n)[0] ?? '',
    cost,
  ),
  overload('.findAll(string, string): list<string>', findAll, cost),
  overload('.findAll(string, string, int): list<string>', findAll, cost),
];
