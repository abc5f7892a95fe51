// kubectl reads an unquoted scalar by YAML 1.1 with Go's number syntax, and no schema of the yaml library does.

export type PlainValue = null | boolean | number | bigint | string;

function spellings(words: string, value: PlainValue): [string, PlainValue][] {
  return words.split(' ').map((word) => [word, value]);
}

const WORDS = new Map<string, PlainValue>([
  ['', null],
  ...spellings('~ null Null NULL', null),
  ...spellings('y Y yes Yes YES true True TRUE on On ON', true),
  ...spellings('n N no No NO false False FALSE off Off OFF', false),
  ...spellings('.nan .NaN .NAN', Number.NaN),
  ...spellings('.inf .Inf .INF +.inf +.Inf +.INF', Number.POSITIVE_INFINITY),
  ...spellings('-.inf -.Inf -.INF', Number.NEGATIVE_INFINITY),
]);

const INTEGER = /^([-+]?)(?:(0x[\da-f]{1,99}|0o[0-7]{1,99}|0b[01]{1,99}|[1-9]\d{0,19}|0)|0([0-7]{1,99}))$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;

function integerIn(digits: string): number | bigint | undefined {
  const [, sign, literal, octal] = INTEGER.exec(digits) ?? [];
  if (sign === undefined) return undefined;
  const value = BigInt(literal ?? `0o${octal}`) * (sign === '-' ? -1n : 1n);
  if (value < -(2n ** 63n) || value >= 2n ** 64n) return undefined;
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

/** An integer that a number would round is a bigint. Times, and `1:30`, stay text. */
export function readPlain(text: string): PlainValue {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  // After a leading dot, an underscore must stand between digits.
  if (!/^([-+\d]|\.\d)/.test(text) || /^\..*(\D_|_(\D|$))/.test(text)) return text;
  const digits = text.replaceAll('_', '');
  return integerIn(digits) ?? (FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text);
}

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Leaves unquoted only what every YAML reader takes for the same text. */
export function writeString(text: string): string {
  if (/^[A-Za-z][\w./-]*$/.test(text) && readPlain(text) === text) return text;
  return JSON.stringify(text).replace(/[\u007f-\u009f\p{Bidi_Control}\u2028\u2029\ufeff\ufffe\uffff]/gu, escaped);
}
