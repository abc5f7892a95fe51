import type { Facet } from './facet.ts';
import type { Filter } from './filter.ts';

/** The values that occur anywhere in a source, sorted, under the names of the filter's fields. */
export type Catalog = Required<Pick<Filter, 'kind' | 'namespace' | 'user' | 'rule' | 'webhook'>>;

function distinct(values: readonly string[]): string[] {
  return [...new Set(values)].sort();
}

export function catalogOf(facets: readonly Facet[], webhooks: readonly string[]): Catalog {
  return {
    kind: distinct(facets.map(({ kind }) => kind)),
    namespace: distinct(facets.map(({ namespace = '' }) => namespace)),
    user: distinct(facets.map(({ user }) => user.username)),
    rule: distinct(facets.flatMap(({ findings }) => findings.map(({ rule }) => rule))),
    webhook: distinct(webhooks),
  };
}
