// A container runtime wraps each line of a log, and splits those over 16 kB into parts.

import { MAX_LINE_LENGTH } from './lines.ts';

/** containerd and CRI-O: `TIME STREAM P|F TEXT`, perhaps behind the file name that grep adds. */
const CRI = /^[^\s{]*\d\d:\d\d:\d\d\S* (stdout|stderr) ([PF])(?: |$)/;

interface Part {
  stream: string;
  text: string;
  last: boolean;
}

function dockerPart(line: string): Part | undefined {
  try {
    const { log, stream } = JSON.parse(line);
    return typeof log === 'string'
      ? { stream: stream === 'stderr' ? stream : 'stdout', text: log, last: log.endsWith('\n') }
      : undefined;
  } catch {
    return undefined;
  }
}

function partOf(line: string): Part | undefined {
  if (line.startsWith('{')) return line.startsWith('{"log":') ? dockerPart(line) : undefined;
  const [prefix, stream = '', tag] = CRI.exec(line.slice(0, 1000)) ?? [];
  return prefix ? { stream, text: line.slice(prefix.length).replace(/\r$/, ''), last: tag === 'F' } : undefined;
}

export interface Unwrapper {
  /** The line that the program wrote, or nothing while more of it is to come. */
  unwrap(line: string): string | undefined;
  /** Lines whose last part never came. */
  unfinished(): string[];
}

export function createUnwrapper(): Unwrapper {
  const begun = new Map<string, string>();
  return {
    unwrap(line) {
      const part = partOf(line);
      if (!part) return line;
      const earlier = begun.get(part.stream) ?? '';
      const text = earlier.length > MAX_LINE_LENGTH ? earlier : earlier + part.text;
      if (part.last) begun.delete(part.stream);
      else begun.set(part.stream, text);
      return part.last ? text : undefined;
    },
    unfinished: () => [...begun.values()],
  };
}
