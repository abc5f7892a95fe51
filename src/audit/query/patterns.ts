// How a filter's values match. The page uses these too.

import { globMatcher } from '../../kube/glob.ts';
import { guessPlural, parseGroupKind } from '../../kube/kinds.ts';

/** Matches any of the patterns, in which `*` stands for any text. Without a list it matches everything. */
export function patternMatcher(patterns: readonly string[] | undefined): (text: string) => boolean {
  const matchers = patterns?.map(globMatcher);
  return (text) => !matchers || matchers.some((matches) => matches(text));
}

/**
 * Takes kinds as kubectl does: `Job`, `jobs` or `jobs.batch`, in any case. The test takes a kind or its plural, with its
 * group if that is known.
 */
export function kindMatcher(kinds: readonly string[] | undefined): (kind: string, group?: string) => boolean {
  if (!kinds) return () => true;
  const wanted = kinds.map((text) => parseGroupKind(text.toLowerCase()));
  return (kind, group) =>
    wanted.some(
      (each) =>
        (each.kind === kind.toLowerCase() || each.kind === guessPlural(kind) || guessPlural(each.kind) === kind) &&
        (!each.group || group === undefined || each.group === group),
    );
}
