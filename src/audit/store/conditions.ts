// Parts of WHERE clauses. A filter may come from any caller of the audit service, so its values are always parameters.

import { type RawBuilder, type SqlBool, sql } from 'kysely';
import type { Filter } from '../query/filter.ts';
import { asKey } from './schema.ts';

export type Condition = RawBuilder<SqlBool>;

export function allOf(...conditions: (Condition | false | undefined)[]): Condition {
  return sql`${sql.join([sql`1 = 1`, ...conditions.filter(Boolean)], sql` and `)}`;
}

export function within(column: string, { since, until }: Filter): Condition {
  const time = sql.ref(column);
  return allOf(since !== undefined && sql`${time} >= ${since}`, until !== undefined && sql`${time} < ${until}`);
}

/** `+ 0` keeps the planner off the primary key. */
export function storedBy({ upTo }: Filter): Condition | false {
  return upTo !== undefined && sql`position + 0 <= cast(${upTo} as bigint)`;
}

/** Matches any of the patterns, in which `*` stands for any text. */
export function matchesAny(column: string, patterns: readonly string[]): Condition {
  const each = patterns.map(asKey).map((pattern) => {
    if (!pattern.includes('*')) return sql`${sql.ref(column)} = ${pattern}`;
    return sql`${sql.ref(column)} like ${pattern.replace(/[!%_]/g, '!$&').replace(/\*+/g, '%')} escape '!'`;
  });
  return sql`(${sql.join(each.length ? each : [sql`1 = 0`], sql` or `)})`;
}

const MAX_ROWS = 5000;

/** A literal, which the planner can take into account. */
export function rowLimit(limit: number): RawBuilder<number> {
  return sql.lit(Math.min(Math.max(Math.trunc(limit), 0), MAX_ROWS) || 0);
}
