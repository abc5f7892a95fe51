import type { Logger } from 'pino';

const INTERVAL_MS = 10_000;

export interface DropLog {
  add(sink: string, count: number, cause: Error): void;
  flush(): void;
}

/** Logs the first drop at once, and then a sum for each sink every ten seconds. */
export function createDropLog(log: Logger): DropLog {
  const unlogged = new Map<string, { count: number; cause: string }>();
  let timer: NodeJS.Timeout | undefined;

  function flush(): void {
    clearTimeout(timer);
    timer = unlogged.size ? setTimeout(flush, INTERVAL_MS).unref() : undefined;
    for (const [sink, drops] of unlogged) log.error({ sink, ...drops }, 'audit records were dropped');
    unlogged.clear();
  }

  return {
    add(sink, count, { message }) {
      unlogged.set(sink, { count: (unlogged.get(sink)?.count ?? 0) + count, cause: message });
      if (!timer) flush();
    },
    flush,
  };
}
