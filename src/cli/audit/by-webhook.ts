import { requireApiLog, webhookRemarks } from '../../audit/explain/webhook-filter.ts';
import type { Filter } from '../../audit/query/filter.ts';
import type { AuditSource } from '../../audit/query/source.ts';
import { remark } from '../output/terminal.ts';
import { queryStore } from './import.ts';
import type { SourceFlags } from './options.ts';

/** Runs a query whose filter has `webhook`, and says what records alone cannot show. */
export function queryByWebhook(
  flags: SourceFlags & Filter,
  query: (source: AuditSource, fromPods: boolean) => Promise<void>,
): Promise<void> {
  return queryStore(flags, async (source, fromPods) => {
    await requireApiLog(source);
    await query(source, fromPods);
    (await webhookRemarks(source, flags)).forEach(remark);
  });
}
