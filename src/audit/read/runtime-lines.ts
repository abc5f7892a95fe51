// A container runtime wraps each line of a log, and splits those over 16 kB into parts.

import { textAt } from '../../kube/json.ts';
import { MAX_JSON_LENGTH } from './json-splitter.ts';
import { parseJson } from './parse-json.ts';

/** containerd and CRI-O: `TIME STREAM P|F TEXT`, perhaps behind the file name that grep adds. */
const CRI = /^[^\s{]*\d\d:\d\d:\d\d\S* (stdout|stderr) ([PF])(?: |$)/;
/** A part is a few bytes longer if Docker has cut a character in two. */
const DOCKER_PART_BYTES = 16 * 1024;

interface Part {
  stream: string;
  text: string;
  last: boolean;
}

/** Docker's parts lack a line end. So do whole lines in Fluent Bit's output, which looks the same but for their size. */
function dockerPart(line: string, anyBegun: boolean): Part | undefined {
  if (!anyBegun && line.length < DOCKER_PART_BYTES / 4) return undefined;
  const wrapper = parseJson(line);
  const text = textAt(wrapper, ['log']);
  if (!text) return undefined;
  const isPart = Math.abs(Buffer.byteLength(text) - DOCKER_PART_BYTES) < 16 && !text.endsWith('\n') && !parseJson(text);
  return { stream: textAt(wrapper, ['stream']) === 'stderr' ? 'stderr' : 'stdout', text, last: !isPart };
}

function partOf(line: string, anyBegun: boolean): Part | undefined {
  if (line.startsWith('{')) return line.startsWith('{"log":') ? dockerPart(line, anyBegun) : undefined;
  const [prefix, stream = '', tag] = CRI.exec(line.slice(0, 1000)) ?? [];
  return prefix ? { stream, text: line.slice(prefix.length).replace(/\r$/, ''), last: tag === 'F' } : undefined;
}

export interface Unwrapper {
  /** The line that the program wrote, or undefined while more of it is to come. */
  unwrap(line: string): string | undefined;
  /** Lines whose last part never came. */
  unfinished(): string[];
}

export function createUnwrapper(): Unwrapper {
  const begun = new Map<string, string>();
  return {
    unwrap(line) {
      const part = partOf(line, begun.size > 0);
      if (!part) return line;
      const earlier = begun.get(part.stream) ?? '';
      const text = earlier.length > MAX_JSON_LENGTH ? earlier : earlier + part.text;
      if (part.last) begun.delete(part.stream);
      else begun.set(part.stream, text);
      return part.last ? text : undefined;
    },
    unfinished: () => [...begun.values()],
  };
}
