import { LineCounter } from 'yaml';

/** An error at an offset in a text. `located` turns it into `file:line: cause`. */
export class TextError extends Error {
  constructor(
    readonly offset: number,
    message: string,
  ) {
    super(message);
  }
}

export interface TextSpan {
  start: number;
  end: number;
}

export interface SourceFile {
  name: string;
  /** Every line ends in a line feed alone, as YAML reads it anyway. */
  text: string;
  /** How the file's first line ended. Text that is written back uses the same. */
  lineEnding: '\n' | '\r\n';
  lineAt(offset: number): number;
}

function countLines(text: string): LineCounter {
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (const { index } of text.matchAll(/\n(?=[\s\S])/g)) lines.addNewLine(index + 1);
  return lines;
}

export function sourceOf(name: string, raw: string): SourceFile {
  const text = (raw.endsWith('\n') ? raw : `${raw}\n`).replace(/\r\n?/g, '\n');
  let lines: LineCounter | undefined;
  return {
    name,
    text,
    lineEnding: raw[raw.indexOf('\n') - 1] === '\r' ? '\r\n' : '\n',
    lineAt(offset) {
      lines ??= countLines(text);
      return lines.linePos(offset).line;
    },
  };
}

/** Runs `read`, and adds the file and the line to any TextError that it throws. */
export function located<T>(source: SourceFile, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof TextError)) throw error;
    throw new Error(`${source.name}:${source.lineAt(error.offset)}: ${error.message}`);
  }
}
