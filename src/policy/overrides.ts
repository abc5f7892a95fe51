// Overrides give some rules another mode for some namespaces or users, as when a rule is rolled out team by team.

import { globMatcher } from '../kube/glob.ts';
import { child, type Json } from '../kube/json.ts';
import type { AdmissionRequest } from '../kube/review.ts';
import type { Mode, Override, Rule } from './rule.ts';

/** What decides whether an override fits. */
export interface OverrideSubject {
  request: Pick<AdmissionRequest, 'namespace' | 'userInfo'>;
  namespaceLabels?: Json;
  /** Milliseconds since 1970. */
  now: number;
}

/** An override as records and `doctor` name it. `index` is its position in the settings, from 0. */
export interface OverrideRef {
  index: number;
  reason?: string;
  until?: string;
}

export interface CompiledOverride {
  ref: OverrideRef;
  mode: Mode;
  fits(rule: Rule, subject: OverrideSubject): boolean;
}

export function hasExpired({ until }: Pick<Override, 'until'>, now: number): boolean {
  return until !== undefined && Date.parse(until) <= now;
}

export function names({ rules }: Override, rule: Rule): boolean {
  return rules?.includes(rule.id) ?? true;
}

/** With no patterns, everything fits. */
function anyFits(patterns: readonly string[] | undefined): (values: readonly (string | undefined)[]) => boolean {
  const tests = patterns?.map(globMatcher);
  return (values) => tests?.some((matches) => values.some((value) => value && matches(value))) ?? true;
}

export function compileOverride(override: Override, index: number): CompiledOverride {
  const [namespaces, users, groups] = [anyFits(override.namespaces), anyFits(override.users), anyFits(override.groups)];
  const labels = Object.entries(override.namespaceLabels ?? {});
  return {
    ref: { index, reason: override.reason, until: override.until },
    mode: override.mode,
    fits: (rule, { request: { namespace, userInfo }, namespaceLabels, now }) =>
      names(override, rule) &&
      !hasExpired(override, now) &&
      namespaces([namespace]) &&
      users([userInfo.username]) &&
      groups(userInfo.groups ?? []) &&
      labels.every(([key, value]) => child(namespaceLabels, key) === value),
  };
}
