const POLL_MS = 500;

/** A value that can be replaced while we run. */
export interface Live<T> {
  current(): T;
  /** Called after the value has been replaced. */
  onChange(listener: () => void): void;
}

export interface ReloadOptions<T> {
  /** The content of the files, as one string. */
  read(): string;
  parse(content: string): T;
  /** Default: every reload is a change. */
  identify?(value: T): string;
  /** Told of each reload. After an error, the last good value stays in force. */
  onReload(value: T, error?: Error): void;
}

/**
 * A value that follows some files, and throws if they are bad at the start. Polls, since file events miss the symlink
 * swap by which the kubelet updates a volume. Content counts once it is read twice, so it is never taken half written.
 */
export function watchFiles<T>({ read, parse, identify, onReload }: ReloadOptions<T>): Live<T> {
  const listeners: (() => void)[] = [];
  let handled = read();
  let previous = handled;
  let value = parse(handled);

  function reload(): void {
    try {
      const before = identify?.(value);
      value = parse(read());
      if (!before || before !== identify?.(value)) for (const listener of listeners) listener();
      onReload(value);
    } catch (error) {
      onReload(value, error as Error);
    }
  }

  setInterval(() => {
    const earlier = previous;
    try {
      previous = read();
    } catch (error) {
      previous = `\0${(error as Error).message}`;
    }
    if (previous !== earlier || previous === handled) return;
    handled = previous;
    reload();
  }, POLL_MS).unref();
  return { current: () => value, onChange: (listener) => listeners.push(listener) };
}
