// Cuts JSON of any layout and size into objects and strings that are small enough to parse. It follows only braces and
// quotes, and skips what lies between them, so a list yields its items. Streaming parsers stop at the first error,
// which a log is full of, and do not keep an item's text.

/** In characters. An API server's event can hold two objects of 3 MiB. */
export const MAX_JSON_LENGTH: number = 16 * 1024 * 1024;
/** A longer object that only wraps a list, as in `{"events": [...]}`, yields the list's items instead of itself. */
const MAX_WRAPPER_LENGTH = 1024 * 1024;
/** Each wrapper that is opened has its text scanned again. */
const MAX_WRAPPER_DEPTH = 64;

export interface SplitterOptions {
  /** Whether an object that starts with this text, up to its first list, must stay whole. */
  keepsWhole(head: string): boolean;
  /** Gets each object or string, and what there was of one that is cut short. */
  onJson(text: string): void;
  onTooLong(): void;
}

export interface Splitter {
  /** Takes a line, or a part of one. */
  push(text: string): void;
  endLine(): void;
  /** Whether an object or string has begun, and not ended. */
  isOpen(): boolean;
  /** Ends what is open as cut short. A wrapper still yields the items that it has whole. */
  cut(): void;
}

const [QUOTE, BACKSLASH, OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET] = [...'"\\{}['].map((each) => each.charCodeAt(0));

/** The index of the next object or string, or the text's length. */
function nextStart(text: string, from: number): number {
  let index = from;
  while (index < text.length && text[index] !== '"' && text[index] !== '{') index++;
  return index;
}

export function createSplitter({ keepsWhole, onJson, onTooLong }: SplitterOptions): Splitter {
  let held = '';
  let depth = 0;
  let inString = false;
  let escaped = false;
  let tooLong = false;
  /** Where the open object's first list starts. `Infinity` once the object is known to stay whole. */
  let firstList: number | undefined;

  const isOpen = (): boolean => depth > 0 || inString;

  function reset(): void {
    [held, depth, inString, escaped, tooLong, firstList] = ['', 0, false, false, false, undefined];
  }

  function finish(end: string): void {
    if (tooLong || held.length + end.length > MAX_JSON_LENGTH) onTooLong();
    else onJson(held + end);
    reset();
  }

  /** The open object's text from its first list on. Returns undefined unless the object is a mere wrapper. */
  function wrappedItems(): string | undefined {
    if (firstList === undefined || firstList === Infinity) return undefined;
    if (depth <= MAX_WRAPPER_DEPTH && !keepsWhole(held.slice(0, firstList))) return held.slice(firstList);
    firstList = Infinity;
    return undefined;
  }

  function limitHeld(): void {
    const items = held.length > MAX_WRAPPER_LENGTH && wrappedItems();
    if (items) {
      reset();
      push(items);
    } else if (held.length > MAX_JSON_LENGTH) [held, tooLong, firstList] = ['', true, Infinity];
  }

  /** `offset` is the character's place in the open object or string. Returns true if it is the last. */
  function step(code: number, offset: number): boolean {
    if (escaped) escaped = false;
    else if (code === QUOTE) inString = !inString;
    else if (inString) escaped = code === BACKSLASH;
    else if (code === OPEN_BRACE) depth++;
    else if (code === CLOSE_BRACE) depth--;
    else if (code === OPEN_BRACKET) firstList ??= offset;
    return !isOpen();
  }

  /** Returns the index after the end of the open object or string, or undefined if it goes on past the text. */
  function scan(text: string, start: number): number | undefined {
    for (let index = start; index < text.length; index++) {
      if (step(text.charCodeAt(index), held.length + index - start)) return index + 1;
    }
    return undefined;
  }

  function push(text: string): void {
    let start = isOpen() ? 0 : nextStart(text, 0);
    while (start < text.length) {
      const end = scan(text, start);
      if (end === undefined) break;
      finish(text.slice(start, end));
      start = nextStart(text, end);
    }
    if (tooLong) return;
    held += text.slice(start);
    limitHeld();
  }

  function cut(): void {
    if (!isOpen()) return;
    const items = wrappedItems();
    finish('');
    push(items ?? '');
    reset();
  }

  // No JSON string holds a line end.
  return { push, isOpen, cut, endLine: () => (inString ? cut() : push('\n')) };
}
