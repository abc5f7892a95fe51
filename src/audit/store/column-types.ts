/** What the two databases spell differently. */
export interface ColumnTypes {
  serialKey: string;
  /** Text that sorts by its bytes. */
  bytewise: string;
}

/** The statements of one change to the schema. */
export type Migration = (types: ColumnTypes) => string[];
