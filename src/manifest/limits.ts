import { TextError } from './source.ts';

export const MIB = 1024 * 1024;

/** The API server takes 3 MiB an object. Parsing YAML takes some hundred times its size in memory. */
export const MAX_YAML_LENGTH = 4 * MIB;

/**
 * The parser needs up to 1 kB for each token, however short, so length alone does not bound its cost. A `key: value`
 * line has four tokens, which leaves room for 125,000 such lines: several times the largest CRDs.
 */
export const MAX_YAML_TOKENS = 500_000;

/** Several times the depth of the deepest CRD schemas, and far below what would overflow the stack. */
export const MAX_DEPTH = 200;

/** How many characters the aliases of one file may still expand to. */
export interface AliasAllowance {
  left: number;
}

/** Proportional to the file's size, so that aliases cannot make a small file slow to read. */
export function aliasAllowance(text: string): AliasAllowance {
  return { left: MIB + 20 * text.length };
}

/** A document that is past a size limit, and may well be valid. */
export class TooLargeError extends TextError {
  constructor(offset: number, cause: string) {
    super(offset, `this document ${cause}; split it, or write it as JSON`);
  }
}

export function tooDeep(offset: number): TextError {
  return new TextError(offset, `it is nested more than ${MAX_DEPTH} levels deep`);
}
