const UNIT_MS: Readonly<Record<string, number>> = {
  ns: 1e-6,
  us: 1e-3,
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
  w: 604_800_000,
};
const DURATION_PART = /(\d+(?:\.\d*)?|\.\d+)([num]s|[smhdw])/gy;
const MAX_DURATION_MS = 100 * 365 * 86_400_000;
const MAX_TIME = Date.UTC(10_000, 0);
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/;

/** From one ISO time to another, both included. */
export interface Period {
  first: string;
  last: string;
}

/** Milliseconds, from a duration as Go and kubectl spell it, such as `1.5h` or `1h30m0s`, or in days or weeks. */
export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0;
  const parts = [...text.replace(/[µμ]/g, 'u').matchAll(DURATION_PART)];
  if (!text || parts.map(([part]) => part).join('').length !== text.length) return undefined;
  const total = parts.reduce((sum, [, count, unit = '']) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0);
  return total <= MAX_DURATION_MS ? Math.round(total) : undefined;
}

/** A time ago, or a date and time. Records are shown in UTC, so a time without a zone is in UTC too. */
export function parseTime(text: string, now: number): number {
  const ago = parseDuration(text.trim());
  if (ago !== undefined) return now - ago;
  const [, date, clock = '00:00', zone = 'Z'] = TIME.exec(text.trim().toUpperCase()) ?? [];
  const time = Date.parse(`${date}T${clock}${zone}`);
  // Date.parse takes 30 February for a day in March.
  if (date && !Number.isNaN(time) && new Date(date).toISOString().startsWith(date)) return time;
  throw new Error('expected a time ago, such as 90m or 7d, or a UTC time, such as 2027-01-31 or 2027-01-31T14:00');
}

export function isoTime(time: number): string {
  return new Date(time).toISOString();
}

/** An RFC 3339 time of any precision, spelt as records spell theirs. Returns undefined for anything else. */
export function normalTime(text: unknown): string | undefined {
  const time =
    typeof text === 'string' && /^\d{4}-\d\d-\d\d[T ].*(Z|[+-]\d\d:?\d\d)$/.test(text) ? Date.parse(text) : Number.NaN;
  // Date.parse takes 30 February for a day in March.
  const date = String(text).slice(0, 10);
  return time >= 0 && time < MAX_TIME && isoTime(Date.parse(date)).startsWith(date) ? isoTime(time) : undefined;
}

export function earlier(a: string, b: string): string {
  return a.localeCompare(b) < 0 ? a : b;
}

export function later(a: string, b: string): string {
  return earlier(a, b) === a ? b : a;
}

/** To the second, in UTC. */
export function shortTime(time: string): string {
  return `${time.slice(0, 19)}Z`;
}

export function periodText({ first, last }: Period): string {
  return `${shortTime(first)} to ${shortTime(last)}`;
}

/** The period, extended to `time` if that is later. */
export function reaching(period: Period | undefined, time: number | undefined): Period | undefined {
  return period && time !== undefined ? { ...period, last: later(period.last, isoTime(time)) } : period;
}
