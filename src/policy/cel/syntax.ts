// Parses an expression with cel-js, and turns its tree into one in which macros and optional entries are explicit.

import { type ASTNode, Environment, ParseError } from '@marcbachmann/cel-js';
import { Double, fitsInt, type Value } from './values.ts';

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

/** An entry of a list or map literal. One written with `?` is left out if it has no value. */
export interface LiteralEntry {
  key?: Expr;
  value: Expr;
  optional: boolean;
}

/** For each macro: how many variables it binds, and how many expressions follow them. */
const MACROS = {
  all: ['1,1', '2,1'],
  exists: ['1,1', '2,1'],
  exists_one: ['1,1', '2,1'],
  existsOne: ['2,1'],
  filter: ['1,1'],
  map: ['1,1', '1,2'],
  transformList: ['2,1', '2,2'],
  transformMap: ['2,1', '2,2'],
  optMap: ['1,1'],
  optFlatMap: ['1,1'],
};
export type MacroName = keyof typeof MACROS;

export type Expr = { offset: number } & (
  | { kind: 'literal'; value: Value }
  | { kind: 'name'; name: string }
  | { kind: 'select'; operand: Expr; field: string; optional: boolean }
  | { kind: 'has'; operand: Expr; field: string }
  | { kind: 'list' | 'map'; entries: LiteralEntry[] }
  /** Operators too, under CEL's names such as `_+_`. A method's name starts with a dot, and its receiver comes first. */
  | { kind: 'call'; name: string; args: Expr[] }
  | { kind: 'macro'; name: MacroName; range: Expr; variables: string[]; filter: Expr | undefined; body: Expr }
);
export type ExprOf<Kind extends Expr['kind']> = Expr & { kind: Kind };

/** `sets.contains(a, b)` is one function, not a method of `sets`. */
const NAMESPACES = new Set(['optional', 'sets', 'strings']);
const OPERATOR_NAMES: Record<string, string> = { in: '@in', '[]': '_[_]', '[?]': '_[?_]', '?:': '_?_:_' };

// The API server's parser stops at a depth of 250 too, but counts some constructs twice.
const parser = new Environment({ enableOptionalTypes: true, limits: { maxDepth: 100, maxListElements: 100_000 } });

/** The offsets of the question marks in `[?a]` and `{?k: v}` that no entry has claimed yet. */
type Marks = number[];

function literal(value: unknown, offset: number): Expr {
  if (typeof value === 'object' && value !== null) {
    throw new ExpressionError(`${value instanceof Uint8Array ? 'bytes are' : 'uint is'} not supported`, offset);
  }
  if (typeof value === 'bigint' && !fitsInt(value)) throw new ExpressionError('invalid int literal', offset);
  return { kind: 'literal', offset, value: typeof value === 'number' ? new Double(value) : (value as Value) };
}

function entry(key: ASTNode | undefined, value: ASTNode, marks: Marks): LiteralEntry {
  const { start, input } = key ?? value;
  const mark = marks.findIndex((offset) => offset < start && /^[\s(]*$/.test(input.slice(offset, start)));
  if (mark >= 0) marks.splice(mark, 1);
  return { optional: mark >= 0, ...(key && { key: convert(key, marks) }), value: convert(value, marks) };
}

function macro(name: MacroName, range: Expr, args: Expr[]): Expr | undefined {
  const shapes = MACROS[name].map((shape) => shape.split(',').map(Number) as [number, number]);
  const [count] = shapes.find(([variables, rest]) => variables + rest === args.length) ?? [];
  if (!count) return undefined;
  const variables = args.slice(0, count).map((arg) => {
    if (arg.kind !== 'name') throw new ExpressionError(`the variable of ${name}() must be a simple name`, arg.offset);
    return arg.name;
  });
  if (variables[0] === variables[1])
    throw new ExpressionError(`duplicate variable name: ${variables[0]}`, range.offset);
  const filter = args.length - count > 1 ? args[count] : undefined;
  return { kind: 'macro', offset: range.offset, name, range, variables, filter, body: args.at(-1) as Expr };
}

function method(name: string, receiver: Expr, args: Expr[], offset: number): Expr {
  const expanded = Object.hasOwn(MACROS, name) && macro(name as MacroName, receiver, args);
  if (expanded) return expanded;
  if (receiver.kind === 'name' && NAMESPACES.has(receiver.name)) {
    return { kind: 'call', offset, name: `${receiver.name}.${name}`, args };
  }
  return { kind: 'call', offset, name: `.${name}`, args: [receiver, ...args] };
}

function globalCall(name: string, args: Expr[], offset: number): Expr {
  const [arg] = args;
  if (name !== 'has' || !arg || args.length > 1) return { kind: 'call', offset, name, args };
  if (arg.kind !== 'select' || arg.optional) {
    throw new ExpressionError("has() takes a field, as in has(a.b); for a key, write 'b' in a", offset);
  }
  return { kind: 'has', offset, operand: arg.operand, field: arg.field };
}

function unary(node: ASTNode & { op: '!_' | '-_' }, marks: Marks): Expr {
  const { op, args: operand, start: offset, input } = node;
  const adjacent = !input.slice(offset + 1, operand.start).trim();
  // The API server's parser drops a doubled sign, and takes a minus as part of a number.
  if (adjacent && operand.op === op) return convert(operand.args as ASTNode, marks);
  if (adjacent && op === '-_' && operand.op === 'value') {
    if (typeof operand.args === 'bigint' || typeof operand.args === 'number') return literal(-operand.args, offset);
  }
  if (adjacent && op === '-_' && operand.op === '!_') throw new ExpressionError('unexpected ! after -', offset);
  return { kind: 'call', offset, name: op, args: [convert(operand, marks)] };
}

function argumentsOf({ input, end }: ASTNode, args: ASTNode[], marks: Marks): Expr[] {
  // cel-js allows this, and the API server does not.
  if (
    input
      .slice(0, end - 1)
      .trimEnd()
      .endsWith(',')
  )
    throw new ExpressionError('syntax error: a comma before )', end);
  return args.map((arg) => convert(arg, marks));
}

function convert(node: ASTNode, marks: Marks): Expr {
  const offset = node.pos;
  switch (node.op) {
    case 'value':
      return literal(node.args, offset);
    case 'id':
      return { kind: 'name', offset, name: node.args };
    case '.':
    case '.?': {
      const operand = convert(node.args[0], marks);
      return { kind: 'select', offset, operand, field: node.args[1], optional: node.op === '.?' };
    }
    case 'list':
      return { kind: 'list', offset, entries: node.args.map((item) => entry(undefined, item, marks)) };
    case 'map':
      return { kind: 'map', offset, entries: node.args.map(([key, value]) => entry(key, value, marks)) };
    case 'call':
      return globalCall(node.args[0], argumentsOf(node, node.args[1], marks), offset);
    case 'rcall':
      return method(
        node.args[0],
        convert(node.args[1], marks),
        argumentsOf(node, node.args[2], marks),
        node.args[1].end,
      );
    case '!_':
    case '-_':
      return unary(node, marks);
    default:
      return {
        kind: 'call',
        offset,
        name: OPERATOR_NAMES[node.op] ?? `_${node.op}_`,
        args: node.args.map((arg) => convert(arg, marks)),
      };
  }
}

export function parse(source: string, marks: Marks = []): Expr {
  try {
    const expr = convert(parser.parse(source).ast, marks);
    if (marks[0] !== undefined) throw new ExpressionError('syntax error: unexpected ?', marks[0]);
    return expr;
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    const offset = error.range?.start ?? 0;
    // cel-js lacks optional entries, so their mark is blanked out and remembered.
    if (source[offset] === '?' && /[[{,]\s*$/.test(source.slice(0, offset))) {
      return parse(`${source.slice(0, offset)} ${source.slice(offset + 1)}`, [...marks, offset]);
    }
    throw new ExpressionError(`syntax error: ${error.summary}`, offset);
  }
}
