// What the server tells the page.

import type { AuditEntry } from '../query/entry.ts';
import type { Filter } from '../query/filter.ts';
import type { Cursor, PageRequest } from '../store/select.ts';
import type { Overview, StoreSource } from '../store/store-source.ts';

const PAGE_SIZE = 50;

export type ShownEntry = Omit<AuditEntry, 'text'>;

/** Newest first. A cursor is there if more records lie that way. */
export interface RecordPage {
  entries: ShownEntry[];
  newer?: Cursor;
  older?: Cursor;
}

export interface OverviewAnswer extends Overview {
  label: string;
  /** Ways in which the source is incomplete. */
  remarks: string[];
}

export function shown({ record, request }: AuditEntry): ShownEntry {
  return { record, request };
}

export async function recordPage(
  source: StoreSource,
  filter: Filter,
  direction: Omit<PageRequest, 'limit'>,
): Promise<RecordPage> {
  const found = await source.page(filter, { ...direction, limit: PAGE_SIZE + 1 });
  const rows = found.slice(0, PAGE_SIZE);
  const onward = found.length > PAGE_SIZE ? rows.at(-1)?.cursor : undefined;
  const back = direction.after && (rows[0]?.cursor ?? direction.after);
  return direction.order === 'desc'
    ? { entries: rows.map(shown), newer: back, older: onward }
    : { entries: rows.map(shown).reverse(), newer: onward, older: back };
}
