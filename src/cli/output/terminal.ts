import { once } from 'node:events';
import { styleText } from 'node:util';
import { printable } from '../../kube/format.ts';

const PROGRESS_INTERVAL_MS = 200;

export type Style = 'red' | 'green' | 'yellow' | 'cyan' | 'bold' | 'dim';

function wantsColour(): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return false;
  return FORCE_COLOR ? FORCE_COLOR !== '0' : process.stdout.isTTY === true && TERM !== 'dumb';
}

/** Styles text for stdout, if that is a terminal and `NO_COLOR` is not set. */
export function paint(style: Style, text: string): string {
  return wantsColour() ? styleText(style, text, { validateStream: false }) : text;
}

/** Writes to stdout, and waits while its reader is behind. */
export async function print(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, 'drain');
}

export async function printAll(texts: Iterable<string>): Promise<void> {
  for (const text of texts) await print(text);
}

/** A remark on stderr, which leaves stdout to the result. */
export function remark(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

/** Aligned columns under a header, each cell made printable. */
export function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const cells = [header, ...rows].map((row) => row.map(printable));
  const widths = header.map((_, column) => cells.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0));
  const [first = '', ...rest] = cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
  return `${[paint('bold', first), ...rest].join('\n')}\n`;
}

/** One line on stderr that rewrites itself. Silent unless stderr is a terminal. */
export function progressLine(): { update(text: string): void; clear(): void } {
  let shownAt = 0;
  const show = (text: string): void => {
    if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${printable(text)}`);
  };
  return {
    update(text) {
      if (Date.now() - shownAt < PROGRESS_INTERVAL_MS) return;
      shownAt = Date.now();
      show(text);
    },
    clear: () => show(''),
  };
}
