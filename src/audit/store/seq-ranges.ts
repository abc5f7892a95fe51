// Finds the unbroken ranges of `seq` from the rows themselves, so that a row deleted by hand shows as a gap too.

import { sql } from 'kysely';
import { addRange, type SeqRange } from '../query/seq-ranges.ts';
import type { Db } from './database.ts';

/** A range with a hole is split into this many, until it is short enough to read. */
const FAN_OUT = 16;
const SHORT = 128;

interface Point {
  seq: number;
  time: number;
}

export async function instances(db: Db): Promise<string[]> {
  // Hops along the index, where DISTINCT would read all of it.
  const { rows } = await sql<{ instance: string }>`
    with recursive hop(instance) as (
      select min(instance) from usher_records
      union all
      select (select min(instance) from usher_records where instance > hop.instance) from hop where instance is not null)
    select instance from hop where instance is not null`.execute(db);
  return rows.map(({ instance }) => instance);
}

async function rangesOf(db: Db, instance: string): Promise<SeqRange[]> {
  const ranges: SeqRange[] = [];
  const range = (low: number, high: number): unknown =>
    sql`from usher_records where instance = ${instance} and seq between ${low} and ${high}`;
  const add = (first: Point, last: Point): unknown =>
    addRange(ranges, { first: first.seq, last: last.seq, firstTime: first.time, lastTime: last.time });

  async function search(low: number, high: number): Promise<void> {
    const points = sql<Point>`select seq, time ${range(low, high)} order by seq`;
    if (high - low < SHORT) {
      for (const point of (await points.execute(db)).rows) add(point, point);
      return;
    }
    const { rows } = await sql<Point & { total: number }>`
      select seq, time, (select count(*) ${range(low, high)}) as total from (
        select * from (${points} limit 1) as lowest union all select * from (${points} desc limit 1) as highest) as ends
      order by seq`.execute(db);
    const [first, last] = rows;
    if (!first || !last) return;
    const width = last.seq - first.seq + 1;
    if (first.total === width) return void add(first, last);
    const step = Math.ceil(width / FAN_OUT);
    for (let start = first.seq; start <= last.seq; start += step)
      await search(start, Math.min(start + step - 1, last.seq));
  }

  await search(1, Number.MAX_SAFE_INTEGER);
  return ranges;
}

export async function readRanges(db: Db): Promise<Map<string, SeqRange[]>> {
  const ranges = new Map<string, SeqRange[]>();
  for (const instance of await instances(db)) ranges.set(instance, await rangesOf(db, instance));
  return ranges;
}
