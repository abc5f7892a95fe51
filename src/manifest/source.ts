import { LineCounter } from 'yaml';

/** A mistake at a place in a text. Whoever knows the file's name turns it into `file:line: cause`. */
export class TextError extends Error {
  constructor(
    readonly offset: number,
    message: string,
  ) {
    super(message);
  }
}

export interface Span {
  start: number;
  end: number;
}

export interface Source {
  name: string;
  /** Every line ends in a line feed alone, as YAML reads it anyway. */
  text: string;
  lineAt(offset: number): number;
}

function countLines(text: string): LineCounter {
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (const { index } of text.matchAll(/\n(?=[\s\S])/g)) lines.addNewLine(index + 1);
  return lines;
}

export function sourceOf(name: string, raw: string): Source {
  const text = (raw.endsWith('\n') ? raw : `${raw}\n`).replace(/\r\n?/g, '\n');
  let lines: LineCounter | undefined;
  return {
    name,
    text,
    lineAt(offset) {
      lines ??= countLines(text);
      return lines.linePos(offset).line;
    },
  };
}

/** Runs a reader, and gives its mistakes the file and the line. */
export function located<T>(source: Source, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof TextError)) throw error;
    throw new Error(`${source.name}:${source.lineAt(error.offset)}: ${error.message}`);
  }
}
