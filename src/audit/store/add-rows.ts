// Stores each record exactly once. One that the database cannot take does not hold up the rest.

import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { sql } from 'kysely';
import { type AuditEntry, isCall } from '../query/entry.ts';
import { facetOf, objectName } from '../query/facet.ts';
import type { Database, Db } from './database.ts';
import { insertNew, insertValues, slices } from './insert.ts';
import { asKey, EVENT_FACET, SEAL_FACET } from './schema.ts';
import { NOTHING_STORED, type Stored, sumStored } from './stored.ts';

/** PostgreSQL's classes for bad data, a broken constraint and a limit, and SQLite's codes for the same. */
const DATA_FAULT = /^(22|23|54|SQLITE_CONSTRAINT|SQLITE_TOOBIG)/;

const COLUMNS = ['id', 'time', 'instance', 'seq', 'facet', 'name', 'record', 'rewritten'];

/** All that is stored of a record. It is much smaller in memory than the parsed record. */
export interface RecordRow {
  id: string;
  time: number;
  instance: string;
  seq: number;
  /** The JSON of a call's facet, or an event's facet id. */
  facet: string | number;
  name: string;
  text: string;
  rewritten: boolean;
}

export function rowOf({ record, text, rewritten }: AuditEntry): RecordRow {
  const eventFacet = 'event' in record && record.event === 'seal' ? SEAL_FACET : EVENT_FACET;
  return {
    id: record.id,
    time: Date.parse(record.time),
    instance: asKey(record.instance),
    seq: record.seq,
    facet: isCall(record) ? JSON.stringify(facetOf(record)) : eventFacet,
    name: isCall(record) ? asKey(objectName(record)) : '',
    text,
    rewritten: rewritten === true,
  };
}

async function facetIds(db: Db, { itemsOf }: Database, rows: readonly RecordRow[]): Promise<Map<unknown, number>> {
  const facets = [...new Set(rows.map(({ facet }) => facet))].filter((facet) => typeof facet === 'string');
  const digests = facets.map((facet) => [createHash('sha256').update(facet).digest('base64')] as const);
  const found = await sql<{ id: number; digest: string }>`
    select id, digest from usher_facets where digest in (select value ->> 0 from ${itemsOf(digests)})`.execute(db);
  const known = new Map(found.rows.map(({ id, digest }) => [digest, id]));
  const highest = await db.selectFrom('usher_facets').select(db.fn.max<number>('id').as('id')).executeTakeFirst();
  let last = highest?.id ?? EVENT_FACET;
  const numbered = digests.map(([digest], index) => ({
    facet: facets[index] as string,
    digest,
    id: known.get(digest) ?? ++last,
  }));
  await insertNew(
    db,
    'usher_facets',
    numbered.filter(({ digest }) => !known.has(digest)),
  );
  return new Map(numbered.map(({ facet, id }) => [facet, id]));
}

/** A log pipeline may have reordered a record's fields, and added its own to one that it rewrote. */
function isSameRecord(a: Pick<RecordRow, 'text' | 'rewritten'>, b: Pick<RecordRow, 'text' | 'rewritten'>): boolean {
  if (a.text === b.text) return true;
  try {
    const [first, second] = [JSON.parse(a.text), JSON.parse(b.text)];
    const keys = [
      ...(a.rewritten && !b.rewritten ? [] : Object.keys(first)),
      ...(b.rewritten && !a.rewritten ? [] : Object.keys(second)),
    ];
    return keys.every((key) => isDeepStrictEqual(first[key], second[key]));
  } catch {
    return false;
  }
}

/** Returns the rows that the store does not hold. A row as it was written replaces a rewritten copy. */
async function compareWithStored(db: Db, { itemsOf, has }: Database, rows: readonly RecordRow[]): Promise<RecordRow[]> {
  const found = await sql<{ id: string; record: string; rewritten: number }>`
    select id, record, ${sql.raw(has('rewritten') ? 'rewritten' : '0 as rewritten')} from usher_records
    where id in (select value ->> 0 from ${itemsOf(rows.map(({ id }) => [id]))})`.execute(db);
  const stored = new Map(
    found.rows.map(({ id, record, rewritten }) => [id, { text: record, rewritten: rewritten > 0 }]),
  );
  const conflicts: RecordRow[] = [];
  for (const row of rows) {
    const other = stored.get(row.id);
    if (!other || !isSameRecord(row, other)) conflicts.push(row);
    else if (other.rewritten && !row.rewritten)
      await db.updateTable('usher_records').set({ record: row.text, rewritten: 0 }).where('id', '=', row.id).execute();
  }
  return conflicts;
}

async function insertRows(db: Db, database: Database, rows: readonly RecordRow[]): Promise<Stored> {
  // Tells an idle server whether it may write.
  if (!rows.length) await sql`insert into usher_records (id) select id from usher_records where 1 = 0`.execute(db);
  const ids = await facetIds(db, database, rows);
  const columns = database.has('rewritten') ? COLUMNS : COLUMNS.slice(0, -1);
  const valuesOf = ({ id, time, instance, seq, facet, name, text, rewritten }: RecordRow): unknown[] =>
    [id, time, instance, seq, ids.get(facet) ?? facet, name, text, Number(rewritten)].slice(0, columns.length);
  let stored = NOTHING_STORED;
  for (const slice of slices(rows)) {
    const added = await insertValues(db, database, { table: 'usher_records', columns, rows: slice.map(valuesOf) });
    const conflicts = added < slice.length ? await compareWithStored(db, database, slice) : [];
    stored = sumStored(stored, {
      ...NOTHING_STORED,
      added,
      duplicates: slice.length - added - conflicts.length,
      conflicts: conflicts.length,
      firstConflicts: conflicts.map(({ id, instance, seq }) => ({ id, instance, seq })),
    });
  }
  return stored;
}

/** The same JSON in ASCII, for a database whose encoding lacks some of its characters. */
function inAscii(row: RecordRow): RecordRow {
  const escaped = (json: string): string =>
    json.replace(/[^\0-\x7f]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const facet = typeof row.facet === 'string' ? escaped(row.facet) : row.facet;
  return { ...row, facet, name: escaped(row.name).slice(0, 512), text: escaped(row.text), rewritten: true };
}

/** Rejects when the store is in trouble, and then a repeat adds nothing twice. */
export async function addRows(database: Database, rows: readonly RecordRow[]): Promise<Stored> {
  try {
    return await database.write((db) => insertRows(db, database, rows));
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    const [row] = rows;
    if (!row || !DATA_FAULT.test(code)) throw error;
    if (rows.length > 1) {
      const half = rows.length >> 1;
      return sumStored(await addRows(database, rows.slice(0, half)), await addRows(database, rows.slice(half)));
    }
    const ascii = inAscii(row);
    if (ascii.text !== row.text) return addRows(database, [ascii]);
    return { ...NOTHING_STORED, refused: 1, refusal: `the database refused the record ${row.id}: ${message}` };
  }
}
