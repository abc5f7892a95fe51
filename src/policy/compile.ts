// The one value that says what the product does. Everything that needs to know a rule or a kind asks it.

import { createHash } from 'node:crypto';
import { globMatcher } from '../kube/glob.ts';
import { type GroupKind, guessPlural, parseGroupKind, resourceName, sameKind } from '../kube/kinds.ts';
import type { AdmissionRequest } from '../kube/review.ts';
import { BUILTIN_RULES } from './builtin/index.ts';
import type { Match, Mode, Phase, Rule, Settings, Target } from './rule.ts';
import { type GivenSettings, withDefaults } from './settings.ts';
import { selects, type WebhookEntry, webhookEntriesOf } from './webhook-entries.ts';

export interface CompileOptions {
  /** In the order that they run. Default: the built-in rules. */
  rules?: readonly Rule[];
  /** Refuse, rather than admit, when a rule cannot answer. */
  failClosed?: boolean;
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
  modeOf(rule: Rule): Mode;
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

export function compile(given: GivenSettings = {}, options: CompileOptions = {}): PolicySet {
  const { rules = BUILTIN_RULES, failClosed = false } = options;
  const settings = withDefaults(given, rules);
  const modeOf = (rule: Rule): Mode => settings.rules[rule.id] ?? rule.defaultMode;
  const entries = webhookEntriesOf(rules, failClosed);
  const targets = [
    ...new Map(entries.flatMap((entry) => entry.targets).map((each) => [resourceName(each), each])).values(),
  ];
  const exemptNamespace = exemptions('namespace', settings.exempt.namespaces);
  const exemptUser = exemptions('user', settings.exempt.users);

  const targetOf: PolicySet['targetOf'] = ({ kind, resource }) =>
    targets.find((each) => sameKind(each, kind)) ??
    targets.find(
      (each) =>
        !each.kind && each.group === kind.group && each.plural === (resource?.resource ?? guessPlural(kind.kind)),
    );

  function covering(request: AdmissionRequest): (match: Match) => boolean {
    const target = targetOf(request);
    return (match) =>
      match.subresource === (request.subResource || undefined) &&
      match.targets.some(({ group, plural }) => plural === target?.plural && group === target.group) &&
      selects(match, request);
  }

  return {
    rules,
    failClosed,
    settings,
    hash: createHash('sha256').update(JSON.stringify(settings)).digest('hex').slice(0, 8),
    ownerKinds: settings.owners.kinds.map(parseGroupKind),
    // A mutating entry stays when its rules are off, since updates must still get back what was once added.
    webhooks: entries.filter((entry) => entry.phase === 'mutate' || entry.rules.some((rule) => modeOf(rule) !== 'off')),
    targets,
    targetOf,
    rulesFor<P extends Phase>(phase: P, request: AdmissionRequest) {
      const covers = covering(request);
      return rules.filter(
        (rule): rule is Extract<Rule, { phase: P }> => rule.phase === phase && rule.match.some(covers),
      );
    },
    modeOf,
    exemption: (namespace, username) => exemptNamespace(namespace) ?? exemptUser(username),
    refusesOnFailure: (phase, request) =>
      entries.filter(covering(request)).some((entry) => entry.phase === phase && entry.failurePolicy === 'Fail'),
  };
}
