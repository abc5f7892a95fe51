const POLL_MS = 500;

/** A value that can be replaced while we run. */
export interface Live<T> {
  current(): T;
  /** Called after the value has been replaced. */
  onChange(listener: () => void): void;
}

export interface ReloadOptions {
  /** The content of the files, as one string. May throw. */
  read(): string;
  /** What is in force now. */
  initial: string;
  /** May throw, which leaves the earlier content in force. */
  onChange(content: string): void;
  onError(error: Error): void;
}

/**
 * Polls, since file events miss the symlink swap by which the kubelet updates a mounted volume. New content counts once
 * it has been read twice, so that a file caught half written is never taken. Returns a stop function.
 */
export function reloadOnChange({ read, initial, onChange, onError }: ReloadOptions): () => void {
  let handled = initial;
  let previous = initial;

  function poll(): void {
    let content: string;
    let failure: unknown;
    try {
      content = read();
    } catch (error) {
      [content, failure] = [`\0${(error as Error).message}`, error];
    }
    const settled = content === previous;
    previous = content;
    if (!settled || content === handled) return;
    handled = content;
    try {
      if (failure) throw failure;
      onChange(content);
    } catch (error) {
      onError(error as Error);
    }
  }

  const timer = setInterval(poll, POLL_MS).unref();
  return () => clearInterval(timer);
}
