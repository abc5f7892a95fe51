// Runs the parser of cel-js, around the two places where its grammar is not CEL's. Every offset stays as it was.

import { type ASTNode, Environment, ParseError } from '@marcbachmann/cel-js';

/** A mistake that is found at load. */
export class ExpressionError extends Error {
  constructor(
    message: string,
    /** Where it is in the expression. */
    readonly offset: number,
  ) {
    super(message);
  }
}

/** What the tree alone does not say. */
export interface ParserNotes {
  /** The expression, with its comments blanked out. A `<=` in the tree may stand for `>=`, `==` or `!=` here. */
  source: string;
  /** The offsets of the question marks in `[?a]` and `{?k: v}` that no entry has claimed yet. */
  marks: number[];
}

const STRING = /"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/.source;

// The API server's parser stops at a depth of 250, but counts some constructs twice.
const parser = new Environment({ enableOptionalTypes: true, limits: { maxDepth: 100, maxListElements: 100_000 } });

function replaceOutsideStrings(text: string, pattern: RegExp, replace: (found: string) => string): string {
  return text.replace(new RegExp(`${STRING}|(${pattern.source})`, 'g'), (all, found) => (found ? replace(found) : all));
}

/** cel-js lacks optional entries, so the mark of each is blanked out and remembered. */
function parseWithMarks(text: string, marks: number[]): ASTNode {
  try {
    return parser.parse(text).ast;
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    const offset = error.range?.start ?? 0;
    const before = text.slice(0, offset);
    if (text[offset] !== '?' || !/[[{,]$/.test(before.trimEnd()))
      throw new ExpressionError(`syntax error: ${error.summary.replace(/\bLE\b/, 'a comparison')}`, offset);
    marks.push(offset);
    return parseWithMarks(`${before} ${text.slice(offset + 1)}`, marks);
  }
}

export function parseWithCelJs(written: string): ParserNotes & { ast: ASTNode } {
  const source = replaceOutsideStrings(written, /\/\/[^\n]*/, (comment) => ' '.repeat(comment.length));
  // In CEL all comparisons have one precedence. cel-js gives `==` and `!=` a lower one, so it is shown `<=` instead.
  const levelled = replaceOutsideStrings(source, /[<>=!]=/, () => '<=');
  const marks: number[] = [];
  return { source, marks, ast: parseWithMarks(levelled, marks) };
}
