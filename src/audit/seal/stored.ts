// A store as the input of `verifyTrail`. Queries read the columns beside a record, so those are checked too.

import { type AuditEntry, isCall } from '../query/entry.ts';
import { facetOf, objectName } from '../query/facet.ts';
import { type AdmissionRecord, type AuditRecord, isSeal } from '../record.ts';
import type { ChainRow } from '../store/chain-rows.ts';
import { asKey, EVENT_FACET, SEAL_FACET } from '../store/schema.ts';
import type { StoreSource } from '../store/store-source.ts';
import type { RawFinding } from './verification.ts';
import type { VerifyInput } from './verify.ts';

function isFacetOf(text: string | undefined, record: AdmissionRecord): boolean {
  const facet = facetOf(record);
  // 0.1.0 leaves the group out.
  return text === JSON.stringify(facet) || text === JSON.stringify({ ...facet, group: undefined });
}

/** Returns the first column that does not follow from the record. Throws if that is no record. */
function wrongColumn(row: ChainRow, record: AuditRecord, facet: string | undefined): string | undefined {
  if (row.instance !== asKey(record.instance) || row.seq !== record.seq) return 'instance or seq';
  if (row.time !== Date.parse(record.time)) return 'time';
  if (row.id !== record.id) return 'id';
  if (!isCall(record)) return row.facet === (isSeal(record) ? SEAL_FACET : EVENT_FACET) ? undefined : 'facet';
  if (row.name !== asKey(objectName(record))) return 'name';
  return isFacetOf(facet, record) ? undefined : 'user, namespace, kind or outcome';
}

export function storedTrail(source: Pick<StoreSource, 'chainRows' | 'expired'>): VerifyInput {
  const findings: RawFinding[] = [];
  const facets = new Map<number, string>();

  function report({ instance, seq, id }: ChainRow, cause: RawFinding['cause'], detail?: string): void {
    const last = findings.at(-1);
    if (last?.instance === instance && last.lastSeq === seq - 1 && last.detail === detail) last.lastSeq = seq;
    // The row's own time is not to be trusted, so the finding concerns every period.
    else
      findings.push({
        cause,
        detail,
        instance,
        firstSeq: seq,
        lastSeq: seq,
        recordId: id,
        from: -Infinity,
        to: Infinity,
      });
  }

  function entryOf(row: ChainRow): AuditEntry | undefined {
    try {
      const record: AuditRecord = JSON.parse(row.record);
      const column = wrongColumn(row, record, facets.get(row.facet));
      if (column) report(row, 'misfiled', column);
      // Such a row counts as missing too, since it cannot be placed in a run.
      if (column === 'instance or seq' || column === 'time') return undefined;
      // A database that is not in UTF-8 holds some characters escaped.
      return row.rewritten ? { record, text: JSON.stringify(record), rewritten: true } : { record, text: row.record };
    } catch {
      report(row, 'changed');
      return undefined;
    }
  }

  async function* batches(): AsyncGenerator<AuditEntry[]> {
    for await (const page of source.chainRows()) {
      for (const { id, facet } of page.facets) facets.set(id, facet);
      yield page.rows.map(entryOf).filter((entry) => entry !== undefined);
    }
  }

  return { batches: batches(), afterwards: async () => ({ expired: await source.expired(), findings }) };
}
