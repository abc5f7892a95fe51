import type { AuditEntry } from '../query/entry.ts';
import type { Filter } from '../query/filter.ts';
import type { ApiRequest } from '../read/api-event.ts';
import type { Cursor, PageRequest } from '../store/select.ts';
import type { StoreSource } from '../store/store-source.ts';

const PAGE_SIZE = 50;
const WRITES_SHOWN = 20;

export type ShownEntry = Omit<AuditEntry, 'text'>;

/** Newest first. A cursor is set when there are more records in its direction. */
export interface RecordPage {
  entries: ShownEntry[];
  newer?: Cursor;
  older?: Cursor;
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

/** The latest writes in the API server's log, newest first. */
export interface WritePage {
  writes: ApiRequest[];
  more: boolean;
}

export async function writePage(source: StoreSource, filter: Filter): Promise<WritePage> {
  const found = await source.writes(filter, WRITES_SHOWN + 1);
  return { writes: found.slice(0, WRITES_SHOWN), more: found.length > WRITES_SHOWN };
}
