interface Round<T> {
  running: Promise<T>;
  next?: Promise<T>;
}

/**
 * Lets a burst of identical reads share a few requests. A caller never joins a read that is already under way,
 * since that one may predate a write which the caller has seen: it waits, and shares the next.
 */
export function singleflight<T>(): (key: string, read: () => Promise<T>) => Promise<T> {
  const rounds = new Map<string, Round<T>>();

  function start(key: string, read: () => Promise<T>): Promise<T> {
    const round: Round<T> = {
      running: read().finally(() => {
        if (!round.next) rounds.delete(key);
      }),
    };
    rounds.set(key, round);
    return round.running;
  }

  return (key, read) => {
    const round = rounds.get(key);
    if (!round) return start(key, read);
    const again = (): Promise<T> => start(key, read);
    round.next ??= round.running.then(again, again);
    return round.next;
  };
}
