import { OUTCOMES, type Outcome } from '../../admission/decision.ts';
import { distinctOutcomes, type Facet, findingMatches, outcomesUnder } from './facet.ts';
import type { Filter } from './filter.ts';

export interface Count {
  name: string;
  count: number;
}

/** The records in which a rule had one outcome, and whom they concern. */
export interface RuleCount {
  rule: string;
  outcome: Outcome;
  count: number;
  namespaces: Count[];
  users: Count[];
}

/** Each list has its largest first. */
export interface Counts {
  total: number;
  /** A record counts under each outcome that a filter would find it by, so these can add up to more than `total`. */
  outcomes: Count[];
  rules: RuleCount[];
  namespaces: Count[];
  users: Count[];
}

interface Group {
  count: number;
  namespaces: Map<string, number>;
  users: Map<string, number>;
}

function emptyGroup(): Group {
  return { count: 0, namespaces: new Map(), users: new Map() };
}

function increase(counts: Map<string, number>, name: string, count: number): void {
  counts.set(name, (counts.get(name) ?? 0) + count);
}

function join(group: Group, { namespace = '', user }: Facet, count: number): void {
  group.count += count;
  increase(group.namespaces, namespace, count);
  increase(group.users, user.username, count);
}

function ranked(counts: Map<string, number>): Count[] {
  const all = [...counts].map(([name, count]) => ({ name, count }));
  return all.sort((a, b) => b.count - a.count || (a.name < b.name ? -1 : 1));
}

/** Counts only the rules and outcomes that the filter asks for. */
export function createTally(filter: Filter): { add(facet: Facet, count: number): void; counts(): Counts } {
  const all = emptyGroup();
  const outcomes = new Map<string, number>();
  const rules = new Map<string, Partial<Record<Outcome, Group>>>();

  function ruleCounts(rule: string): RuleCount[] {
    return OUTCOMES.flatMap((outcome) => {
      const group = rules.get(rule)?.[outcome];
      if (!group) return [];
      return [{ rule, outcome, count: group.count, namespaces: ranked(group.namespaces), users: ranked(group.users) }];
    });
  }

  return {
    add(facet, count) {
      join(all, facet, count);
      for (const outcome of outcomesUnder(filter, facet)) increase(outcomes, outcome, count);
      for (const { rule, outcome } of distinctOutcomes(facet.findings)) {
        if (!findingMatches(filter, { rule, outcome })) continue;
        const groups = rules.get(rule) ?? {};
        rules.set(rule, groups);
        groups[outcome] ??= emptyGroup();
        join(groups[outcome], facet, count);
      }
    },
    counts: () => ({
      total: all.count,
      outcomes: ranked(outcomes),
      rules: [...rules.keys()]
        .sort()
        .flatMap(ruleCounts)
        .sort((a, b) => b.count - a.count),
      namespaces: ranked(all.namespaces),
      users: ranked(all.users),
    }),
  };
}
