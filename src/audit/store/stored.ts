const MAX_LISTED = 10;

/** What became of some records that were offered to a store. */
export interface Stored {
  added: number;
  duplicates: number;
  /** The store has another record with the same `id`, or the same `instance` and `seq`, and keeps that one. */
  conflicts: number;
  firstConflicts: { id: string; instance: string; seq: number }[];
  /** The database cannot hold them. */
  refused: number;
  refusal?: string;
}

export const NOTHING_STORED: Stored = { added: 0, duplicates: 0, conflicts: 0, firstConflicts: [], refused: 0 };

export function sumStored(a: Stored, b: Stored): Stored {
  return {
    added: a.added + b.added,
    duplicates: a.duplicates + b.duplicates,
    conflicts: a.conflicts + b.conflicts,
    firstConflicts: [...a.firstConflicts, ...b.firstConflicts].slice(0, MAX_LISTED),
    refused: a.refused + b.refused,
    refusal: a.refusal ?? b.refusal,
  };
}
