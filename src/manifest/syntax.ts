// One YAML document as a tree of untyped nodes, within our limits.

import { Composer, CST, Lexer, type ParsedNode, Parser } from 'yaml';
import { MAX_DEPTH, MAX_YAML_LENGTH, MAX_YAML_TOKENS, MIB, TooLargeError, tooDeep } from './limits.ts';
import { TextError, type TextSpan } from './source.ts';

/** The library's own check for repeated keys takes the square of a map's size. */
const OPTIONS = { schema: 'failsafe', uniqueKeys: false, resolveKnownTags: false, keepSourceTokens: true } as const;

/** YAML forbids a comment straight after a closing quote, but kubectl does not. */
const TOLERATED = 'Comments must be separated from other tokens';

const CONTROL_CHARACTER = /[^\t\n\x20-\x7e\x85\xa0-\ufffd]/;

/** The forms in which the library passes a position to its error handler. */
type ErrorPosition = number | number[] | { offset: number };

/** The library's private state that the lenient lexer changes. The tests against kubectl notice if it goes. */
interface LexerState {
  indentNext: number;
}

type LexerStep = (this: LexerState) => Generator<string>;

/** YAML wants the later lines of a quoted or bracketed value indented under its key, but kubectl does not. */
class LenientLexer extends Lexer {}
for (const name of ['parseFlowCollection', 'parseQuotedScalar']) {
  const strictStep: LexerStep = Reflect.get(Lexer.prototype, name);
  Reflect.set(LenientLexer.prototype, name, function lenientStep(this: LexerState) {
    this.indentNext = 0;
    return strictStep.call(this);
  });
}

/** Hints for text pasted from a web page or a chat, where the parser's message would not name the cause. */
const PASTED: readonly [RegExp, string][] = [
  [/^\s*```/, 'remove the Markdown fence'],
  [/^\s*\/[/*]/, 'a comment starts with # in YAML, and JSON has none'],
  [/[\u00a0\u2000-\u200b\u202f\u3000]/, 'this line has a no-break or other special space; type a plain one'],
];

function syntaxError(text: string, base: number, offset: number, message: string): TextError {
  const [line = ''] = text.slice(text.lastIndexOf('\n', offset - 1) + 1).split('\n', 1);
  const hint = PASTED.find(([pattern]) => pattern.test(line))?.[1];
  return new TextError(base + offset, message.slice(0, 200) + (hint ? `; ${hint}` : ''));
}

function tooManyTokens(offset: number): TextError {
  const limit = MAX_YAML_TOKENS.toLocaleString('en');
  return new TooLargeError(offset, `has over ${limit} tokens (keys, values, punctuation, comments and line breaks)`);
}

function* tokensOf(text: string, base: number): Generator<CST.Token> {
  const parser = new Parser();
  let count = 0;
  for (const lexeme of new LenientLexer().lex(text)) {
    // Spaces and the lexer's mark before a scalar are not counted: each comes with a token that is.
    if (lexeme !== CST.SCALAR && lexeme[0] !== ' ' && ++count > MAX_YAML_TOKENS) throw tooManyTokens(base);
    for (const token of parser.next(lexeme)) {
      if (token.type === 'error') throw syntaxError(text, base, token.offset, token.message);
      yield token;
    }
    // The stack also holds the document and the current scalar.
    if (parser.stack.length > MAX_DEPTH + 2) throw tooDeep(base + parser.offset);
  }
  yield* parser.end();
}

/** Throws at the first error. The library would go on, and a bad file can hold a million. */
function failFastComposer(text: string, base: number): Composer {
  let first: TextError | undefined;
  const onError = (where: ErrorPosition, _code: string, message: string, isWarning?: boolean): void => {
    if (isWarning || message.startsWith(TOLERATED)) return;
    const offset = typeof where === 'number' ? where : Array.isArray(where) ? (where[0] ?? 0) : where.offset;
    first ??= syntaxError(text, base, offset, message);
    throw first;
  };
  return Object.assign(new Composer(OPTIONS), { onError } as object);
}

function checkCharacters(text: string, base: number): void {
  if (text.length > MAX_YAML_LENGTH) throw new TooLargeError(base, `is over ${MAX_YAML_LENGTH / MIB} MiB`);
  const offset = text.search(CONTROL_CHARACTER);
  if (offset < 0) return;
  const code = text.charCodeAt(offset);
  const name = `U+${code.toString(16).toUpperCase().padStart(4, '0')}`;
  const advice = code === 0 ? 'if the file is UTF-16, save it as UTF-8' : 'remove it, or escape it in double quotes';
  throw new TextError(base + offset, `YAML does not allow the control character ${name}; ${advice}`);
}

/** Offsets in the tree are relative to the span. Offsets in errors are relative to the whole text. */
export function parseYaml(whole: string, { start, end }: TextSpan): ParsedNode | null {
  const text = whole.slice(start, end);
  checkCharacters(text, start);
  const [document, second] = failFastComposer(text, start).compose(tokensOf(text, start), true, text.length);
  const [error] = document?.errors ?? [];
  if (error) throw new TextError(start + error.pos[0], error.message);
  if (second) throw new TextError(start + second.range[0], 'kubectl ignores what follows "..."; write "---" instead');
  return document?.contents ?? null;
}
