// Queries on the imported writes. A store that 0.1.0 wrote, opened for reading, lacks their tables.

import { sql } from 'kysely';
import { guessPlural, parseGroupKind } from '../../kube/kinds.ts';
import type { Filter } from '../query/filter.ts';
import { kindMatcher, patternMatcher } from '../query/patterns.ts';
import type { ApiRequest } from '../read/api-event.ts';
import { allOf, type Condition, matchesAny, within } from '../store/conditions.ts';
import type { Database } from '../store/database.ts';
import { asKey } from '../store/schema.ts';

const ROWS_PER_READ = 1000;

/** The webhooks that changed any imported write. */
export async function changingWebhooks({ db, has }: Database): Promise<string[]> {
  if (!has('writes')) return [];
  const rows = await db.selectFrom('usher_webhook_changes').select('webhook').distinct().orderBy('webhook').execute();
  return rows.map(({ webhook }) => webhook);
}

function writeMatcher(filter: Filter): (request: ApiRequest) => boolean {
  const [user, namespace, webhook] = [
    patternMatcher(filter.user),
    patternMatcher(filter.namespace),
    patternMatcher(filter.webhook),
  ];
  const kind = kindMatcher(filter.kind);
  return (request) =>
    (filter.dryRuns || !request.dryRun) &&
    user(request.user) &&
    namespace(request.namespace ?? '') &&
    kind(request.resource.split('/')[0] ?? '', request.group) &&
    (!filter.webhook || (request.webhooks ?? []).some(({ name, changed }) => changed && webhook(name)));
}

function resourcesOf(kinds: readonly string[]): string[] {
  return kinds
    .map((text) => parseGroupKind(text.toLowerCase()).kind)
    .flatMap((kind) => [kind, guessPlural(kind)].map(asKey));
}

/** Newest first. A filter's rules and outcomes do not apply. */
export async function latestWrites({ db, has }: Database, filter: Filter, limit: number): Promise<ApiRequest[]> {
  if (!has('writes')) return [];
  const { kind, name, webhook } = filter;
  const where = allOf(
    within('time', filter),
    kind && sql`resource in (${sql.join(resourcesOf(kind))})`,
    name && matchesAny('name', name),
    webhook &&
      sql`(time, audit_id) in (select time, audit_id from usher_webhook_changes where ${matchesAny('webhook', webhook)})`,
  );
  const matches = writeMatcher(filter);
  const found: ApiRequest[] = [];
  let before: Condition | undefined;
  while (found.length < Math.min(limit, ROWS_PER_READ)) {
    const page = db.selectFrom('usher_api_writes').select(['time', 'audit_id', 'request']).where(allOf(where, before));
    const rows = await page.orderBy('time', 'desc').orderBy('audit_id', 'desc').limit(sql.lit(ROWS_PER_READ)).execute();
    found.push(...rows.map(({ request }): ApiRequest => JSON.parse(request)).filter(matches));
    const last = rows[ROWS_PER_READ - 1];
    if (!last) break;
    before = sql`(time, audit_id) < (${last.time}, ${last.audit_id})`;
  }
  return found.slice(0, limit);
}
