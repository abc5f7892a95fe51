// Lets one read serve all the pods of a rollout, which arrive in a burst and ask about the same few objects.

/** A pause this long ends a burst. */
const MAX_IDLE_MS = 3000;
const MAX_AGE_MS = 30_000;
const MAX_ENTRIES = 1000;

interface Recent<T> {
  value: Promise<T>;
  readAt: number;
  usedAt: number;
}

/** A failed read is forgotten, and so is one whose result `lasts` rejects. */
export function recentReads<T>(): (key: string, read: () => Promise<T>, lasts: (value: T) => boolean) => Promise<T> {
  const entries = new Map<string, Recent<T>>();
  const isFresh = ({ readAt, usedAt }: Recent<T>, now: number): boolean =>
    now - usedAt < MAX_IDLE_MS && now - readAt < MAX_AGE_MS;

  return (key, read, lasts) => {
    const now = performance.now();
    const known = entries.get(key);
    if (known && isFresh(known, now)) {
      known.usedAt = now;
      return known.value;
    }
    for (const [oldest, entry] of entries) {
      if (entries.size < MAX_ENTRIES && isFresh(entry, now)) break;
      entries.delete(oldest);
    }
    const value = read();
    entries.delete(key);
    entries.set(key, { value, readAt: now, usedAt: now });
    value.then(
      (result) => lasts(result) || entries.delete(key),
      () => entries.delete(key),
    );
    return value;
  };
}
