// Timestamps and durations, to the nanosecond.

import { spendSteps } from '../budget.ts';
import { DURATION, TIMESTAMP } from '../types.ts';
import { checkedInt, fail, Measure } from '../values.ts';
import { type Overload, overload } from './overload.ts';

const MILLISECOND = 1_000_000n;
const SECOND = 1000n * MILLISECOND;
const MINUTE = 60n * SECOND;
const HOUR = 60n * MINUTE;
const DAY_MS = 86_400_000;
/** The years 1 to 9999. */
const [EARLIEST, END] = [-62_135_596_800n * SECOND, 253_402_300_800n * SECOND];
const UNITS: Record<string, bigint> = {
  ns: 1n,
  us: 1000n,
  µs: 1000n,
  μs: 1000n,
  ms: MILLISECOND,
  s: SECOND,
  m: MINUTE,
  h: HOUR,
};
const RFC_3339 = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:[.,](\d+))?(Z|[+-](?:[01]\d|2[0-4]):[0-5]\d)$/;

export class Timestamp extends Measure {
  readonly type = TIMESTAMP;
  constructor(
    nanos: bigint,
    /** As it was written, since the server keeps it when it writes the timestamp again. */
    readonly zone = 'Z',
  ) {
    super(nanos >= EARLIEST && nanos < END ? nanos : fail('timestamp overflow'));
  }
}

export class Duration extends Measure {
  readonly type = DURATION;
}

export function durationOf(nanos: bigint): Duration {
  return new Duration(checkedInt(nanos));
}

function floorDivide(value: bigint, unit: bigint): bigint {
  return value / unit - (value % unit < 0 ? 1n : 0n);
}

/** Takes `Z` or an offset such as `-08:00`. */
function offsetOf(zone: string): bigint {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /([+-]?)(\d+):(\d+)(?::(\d+))?$/.exec(zone) ?? [];
  return (BigInt(hours) * HOUR + BigInt(minutes) * MINUTE + BigInt(seconds) * SECOND) * (sign === '-' ? -1n : 1n);
}

function parseTimestamp(text: string): Timestamp {
  spendSteps(200);
  const [, local = '', fraction = '', zone = ''] = RFC_3339.exec(text) ?? [];
  const date = new Date(`${local}Z`);
  // JavaScript takes February 30 for a day in March.
  if (!local || !date.toJSON()?.startsWith(local)) return fail(`type conversion error from 'string' to '${TIMESTAMP}'`);
  const nanos = BigInt(date.getTime()) * MILLISECOND + BigInt(fraction.slice(0, 9).padEnd(9, '0'));
  return new Timestamp(nanos - offsetOf(zone), offsetOf(zone) ? zone : 'Z');
}

function parseDuration(text: string): Duration {
  spendSteps(100 + text.length * 20);
  const refuse = (): never => fail(`type conversion error from 'string' to '${DURATION}'`);
  const body = text.replace(/^[+-]/, '');
  let [nanos, length] = [0n, 0];
  for (const [part, whole, fraction = '', unit = ''] of body.matchAll(
    /(?=\.?\d)(\d{0,30})(?:\.(\d{0,30}))?([nuµμm]?s|m|h)/gy,
  )) {
    nanos += (BigInt(whole + fraction) * (UNITS[unit] as bigint)) / 10n ** BigInt(fraction.length);
    length += part.length;
  }
  if (body !== '0' && (!length || length < body.length || nanos >= 2n ** 63n)) return refuse();
  return new Duration(text.startsWith('-') ? -nanos : nanos);
}

export function formatTime(time: Timestamp | Duration): string {
  spendSteps(200);
  if (!(time instanceof Timestamp)) return `${Number(time.nanos) / 1e9}s`;
  const seconds = floorDivide(time.nanos + offsetOf(time.zone), SECOND);
  const fraction = String(time.nanos - floorDivide(time.nanos, SECOND) * SECOND).padStart(9, '0');
  const local = new Date(Number(seconds) * 1000).toISOString().slice(0, 19);
  return local + `.${fraction}`.replace(/\.?0+$/, '') + time.zone;
}

function namedOffset(timeZone: string, date: Date): bigint {
  spendSteps(20_000);
  try {
    return offsetOf(
      date.toLocaleString('en-US', { timeZone: timeZone || 'UTC', timeZoneName: 'longOffset' }).split('GMT')[1] ?? '',
    );
  } catch {
    return fail(`unknown time zone ${timeZone}`);
  }
}

/** A date whose UTC fields are those of the timestamp in a time zone. */
function inZone({ nanos }: Timestamp, zone = '00:00'): Date {
  spendSteps(100);
  const dateAt = (offset: bigint): Date => new Date(Number(floorDivide(nanos + offset, MILLISECOND)));
  return dateAt(/^[+-]?\d{1,2}:\d{1,2}$/.test(zone) ? offsetOf(zone) : namedOffset(zone, dateAt(0n)));
}

const DATE_FIELDS: Record<string, (date: Date) => number> = {
  getFullYear: (date) => date.getUTCFullYear(),
  getMonth: (date) => date.getUTCMonth(),
  getDayOfYear: (date) => (date.getTime() - new Date(date).setUTCMonth(0, 1)) / DAY_MS,
  getDayOfMonth: (date) => date.getUTCDate() - 1,
  getDate: (date) => date.getUTCDate(),
  getDayOfWeek: (date) => date.getUTCDay(),
  getHours: (date) => date.getUTCHours(),
  getMinutes: (date) => date.getUTCMinutes(),
  getSeconds: (date) => date.getUTCSeconds(),
  getMilliseconds: (date) => date.getUTCMilliseconds(),
};
const DURATION_FIELDS = { getHours: HOUR, getMinutes: MINUTE, getSeconds: SECOND, getMilliseconds: MILLISECOND };

const shift = (time: Timestamp, nanos: bigint): Timestamp => new Timestamp(time.nanos + nanos, time.zone);

export const TIME: Overload[] = [
  overload('timestamp(string): timestamp', parseTimestamp),
  overload('timestamp(int): timestamp', (seconds: bigint) => new Timestamp(seconds * SECOND)),
  overload('duration(string): duration', parseDuration),
  overload('duration(int): duration', () => fail(`type conversion error from 'int' to '${DURATION}'`)),
  overload('int(timestamp): int', ({ nanos }: Timestamp) => floorDivide(nanos, SECOND)),
  overload('int(duration): int', ({ nanos }: Duration) => nanos),
  overload('string(timestamp): string', formatTime),
  overload('string(duration): string', formatTime),
  overload('_+_(duration, duration): duration', (a: Duration, b: Duration) => durationOf(a.nanos + b.nanos)),
  overload('_+_(timestamp, duration): timestamp', (a: Timestamp, b: Duration) => shift(a, b.nanos)),
  overload('_+_(duration, timestamp): timestamp', (a: Duration, b: Timestamp) => shift(b, a.nanos)),
  overload('_-_(duration, duration): duration', (a: Duration, b: Duration) => durationOf(a.nanos - b.nanos)),
  overload('_-_(timestamp, duration): timestamp', (a: Timestamp, b: Duration) => shift(a, -b.nanos)),
  overload('_-_(timestamp, timestamp): duration', (a: Timestamp, b: Timestamp) => durationOf(a.nanos - b.nanos)),
  ...Object.entries(DATE_FIELDS).flatMap(([name, read]) =>
    ['', ', string'].map((zone) =>
      overload(`.${name}(timestamp${zone}): int`, (time: Timestamp, zone?: string) => BigInt(read(inZone(time, zone)))),
    ),
  ),
  ...Object.entries(DURATION_FIELDS).map(([name, unit]) =>
    overload(`.${name}(duration): int`, ({ nanos }: Duration) => nanos / unit),
  ),
];
