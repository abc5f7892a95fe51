// The file and the disk of an SQLite store.

import { rmSync, statfsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Kysely, sql } from 'kysely';
import type { Tables } from './schema.ts';

/** SQLite needs room even to delete. New records leave this much free, or a tenth of a small volume. */
const RESERVE_BYTES = 64 * 1024 * 1024;

export interface Volume {
  sizeBytes: number;
  /** What is left for new records: the free space above the reserve, and the pages that retention has freed. */
  availableBytes: number;
}

/** Call it between transactions. Returns undefined on a file system that does not tell its size. */
export async function settleVolume(db: Kysely<Tables>, path: string): Promise<Volume | undefined> {
  const { blocks, bavail, bsize } = statfsSync(dirname(path));
  if (!blocks) return undefined;
  // After a checkpoint, SQLite reuses the `-wal` file's space. So small deletions work even with no byte free.
  if (bavail * bsize < 2 * RESERVE_BYTES) await sql`pragma wal_checkpoint(passive)`.execute(db).catch(() => undefined);
  const { rows } = await sql<{ bytes: number }>`
    select freelist_count * page_size as bytes from pragma_freelist_count, pragma_page_size`.execute(db);
  const sizeBytes = blocks * bsize;
  const unreserved = Math.max(0, bavail * bsize - Math.min(RESERVE_BYTES, sizeBytes / 10));
  return { sizeBytes, availableBytes: unreserved + (rows[0]?.bytes ?? 0) };
}

export function requireRoom(volume: Volume | undefined, bytes: number): void {
  if (volume && volume.availableBytes <= bytes)
    throw new Error('its volume is full; enlarge it, or set a shorter retention');
}

function inodeOf(path: string): number | undefined {
  return statSync(path, { throwIfNoEntry: false })?.ino;
}

export interface OpenFiles {
  /** True once the name leads to another file, or to none. SQLite would go on writing to the old one. */
  areReplaced(): boolean;
  /** Removes the old file's `-wal` and `-shm`, which would corrupt a new file of the same name. */
  removeLeftovers(): void;
}

/** Call it once the store is open. */
export function openFiles(path: string): OpenFiles {
  const main = inodeOf(path);
  const companions = ['-wal', '-shm'].map((suffix) => ({ name: path + suffix, inode: inodeOf(path + suffix) }));
  return {
    areReplaced: () => inodeOf(path) !== main,
    removeLeftovers() {
      for (const { name, inode } of companions) if (inodeOf(name) === inode) rmSync(name, { force: true });
    },
  };
}
