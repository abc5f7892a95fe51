// From the files of `--config` and `--policies` to a policy set. CEL is loaded only when there is a policy file.

import type { NamedText } from '../manifest/named-texts.ts';
import { BUILTIN_RULES } from './builtin/index.ts';
import { compile, type PolicySet } from './compile.ts';
import { parseSettings } from './parse-settings.ts';
import type { Rule } from './rule.ts';

export interface PolicySources {
  settings?: NamedText | undefined;
  policies: readonly NamedText[];
  failClosed?: boolean | undefined;
}

export type PolicyReader = (files: readonly NamedText[]) => Rule[];

export async function importPolicyReader(): Promise<PolicyReader> {
  return (await import('./vap/rules.ts')).policyRules;
}

/** Throws an error that names the file, the line and the cause. */
export function compileSources(
  { settings, policies, failClosed }: PolicySources,
  readPolicies?: PolicyReader,
): PolicySet {
  const rules = [...BUILTIN_RULES, ...(readPolicies?.(policies) ?? [])];
  return compile(settings ? parseSettings(settings.text, settings.name, rules) : {}, { rules, failClosed });
}

export async function loadPolicySet(sources: PolicySources): Promise<PolicySet> {
  return compileSources(sources, sources.policies.length ? await importPolicyReader() : undefined);
}
