// The one value that says what the product does. Everything that needs to know a rule or a kind asks it.

import { globMatcher } from '../kube/glob.ts';
import { type GroupKind, guessPlural, parseGroupKind, type Resource, resourceName, sameKind } from '../kube/kinds.ts';
import type { AdmissionRequest } from '../kube/review.ts';
import { BUILTIN_RULES } from './builtin/index.ts';
import { compileOverride, hasExpired, names, type OverrideRef, type OverrideSubject } from './overrides.ts';
import type { Match, Mode, Phase, Rule, Settings, Target } from './rule.ts';
import { type GivenSettings, givenMode, hashOf, withDefaults } from './settings.ts';
import { selects, type WebhookEntry, webhookEntriesOf, whenOff } from './webhook-entries.ts';

export interface CompileOptions {
  /** In the order that they run. Default: the built-in rules. */
  rules?: readonly Rule[];
  /** Refuse, rather than admit, when a rule cannot answer. */
  failClosed?: boolean;
}

/** A rule's mode for one request, and where it comes from. */
export interface RuleMode {
  mode: Mode;
  /** The settings give the mode, so it also holds for violations that name their own. */
  isGiven: boolean;
  override?: OverrideRef;
}

export interface PolicySet extends Required<CompileOptions> {
  settings: Settings;
  /** Identifies the settings, however the file spelt them. Every audit record carries it. */
  hash: string;
  ownerKinds: readonly GroupKind[];
  /** The entries to register. */
  webhooks: readonly WebhookEntry[];
  targets: readonly Target[];
  /** Returns undefined if no rule applies to the kind. */
  targetOf(request: Pick<AdmissionRequest, 'kind' | 'resource'>): Target | undefined;
  rulesFor<P extends Phase>(phase: P, request: AdmissionRequest): Extract<Rule, { phase: P }>[];
  /** The mode where no override fits. */
  modeOf(rule: Rule): Mode;
  modeFor(rule: Rule, subject: OverrideSubject): RuleMode;
  /** Whether the rule is on for anyone. */
  isOn(rule: Rule): boolean;
  /** Whether `modeFor` needs the namespace's labels. */
  needsNamespaceLabels: boolean;
  expiredOverrides(now: number): OverrideRef[];
  /** What the rules that are on must be allowed to `get`. */
  reads: readonly Resource[];
  /** Why no rule applies to a request, if that is so. */
  exemption(namespace: string | undefined, username: string | undefined): string | undefined;
  /** The same answer that the API server would give if we were down. */
  refusesOnFailure(phase: Phase, request: AdmissionRequest): boolean;
}

function exemptions(what: string, patterns: readonly string[]): (name: string | undefined) => string | undefined {
  const tests = patterns.map((pattern) => ({ pattern, matches: globMatcher(pattern) }));
  return (name) => {
    const found = name ? tests.find(({ matches }) => matches(name)) : undefined;
    return found && `the ${what} is exempt by ${JSON.stringify(found.pattern)}`;
  };
}

interface Candidate {
  rule: Rule;
  match: Match;
}

function candidatesFor({ group, plural }: Target, rules: readonly Rule[]): Candidate[] {
  const covers = ({ targets }: Match): boolean =>
    targets.some((each) => each.plural === plural && each.group === group);
  return rules.flatMap((rule) => rule.match.filter(covers).map((match) => ({ rule, match })));
}

export function compile(given: GivenSettings = {}, options: CompileOptions = {}): PolicySet {
  const { rules: listed = BUILTIN_RULES, failClosed = false } = options;
  const settings = withDefaults(given, listed);
  const rules = listed.map(
    (rule): Rule => ({
      ...rule,
      match: [...rule.match, ...(rule.configuredMatch?.(settings) ?? [])],
    }),
  );
  const overrides = (settings.overrides ?? []).map(compileOverride);
  const modeOf = (rule: Rule): Mode => settings.rules[rule.id] ?? rule.defaultMode;
  const isOn = (rule: Rule): boolean =>
    modeOf(rule) !== 'off' || (settings.overrides ?? []).some((each) => each.mode !== 'off' && names(each, rule));
  const entries = webhookEntriesOf(rules, failClosed);
  const byResource = new Map<string, Target>();
  // The first of each resource counts, since the built-in rules know its kind and scope.
  for (const target of entries.flatMap((entry) => entry.targets))
    byResource.set(resourceName(target), byResource.get(resourceName(target)) ?? target);
  const targets = [...byResource.values()];
  const exemptNamespace = exemptions('namespace', settings.exempt.namespaces);
  const exemptUser = exemptions('user', settings.exempt.users);

  const targetOf: PolicySet['targetOf'] = ({ kind, resource }) =>
    resource
      ? byResource.get(resourceName({ group: resource.group, plural: resource.resource }))
      : (targets.find((each) => sameKind(each, kind)) ??
        byResource.get(resourceName({ group: kind.group, plural: guessPlural(kind.kind) })));

  // By resource, so that the rules for other kinds cost a request nothing.
  const candidates = new Map(targets.map((target) => [target, candidatesFor(target, rules)]));

  function matching(phase: Phase, request: AdmissionRequest): Candidate[] {
    const subresource = request.subResource || undefined;
    const all = candidates.get(targetOf(request) as Target) ?? [];
    return all.filter(
      ({ rule, match }) => rule.phase === phase && match.subresource === subresource && selects(match, request),
    );
  }

  return {
    rules,
    failClosed,
    settings,
    hash: hashOf(settings),
    ownerKinds: settings.owners.kinds.map(parseGroupKind),
    webhooks: entries.flatMap((entry) => (entry.rules.some(isOn) ? entry : (whenOff(entry) ?? []))),
    targets,
    targetOf,
    rulesFor: <P extends Phase>(phase: P, request: AdmissionRequest) =>
      [...new Set(matching(phase, request).map(({ rule }) => rule))] as Extract<Rule, { phase: P }>[],
    modeOf,
    modeFor(rule, subject) {
      const override = overrides.find(({ fits }) => fits(rule, subject));
      if (override) return { mode: override.mode, isGiven: true, override: override.ref };
      return { mode: modeOf(rule), isGiven: givenMode(given, rule.id) !== undefined };
    },
    isOn,
    needsNamespaceLabels: (settings.overrides ?? []).some(({ namespaceLabels }) => namespaceLabels),
    expiredOverrides: (now) => overrides.map(({ ref }) => ref).filter((ref) => hasExpired(ref, now)),
    reads: [...new Set(rules.filter(isOn).flatMap(({ reads = [] }) => reads))],
    exemption: (namespace, username) => exemptNamespace(namespace) ?? exemptUser(username),
    refusesOnFailure: (phase, request) =>
      matching(phase, request).some(({ match }) => (match.failurePolicy ? match.failurePolicy === 'Fail' : failClosed)),
  };
}
