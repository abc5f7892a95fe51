// Turns the tree that cel-js parses into one in which macros and optional entries are explicit.

import type { ASTNode } from '@marcbachmann/cel-js';
import { ExpressionError, type ParserNotes, parseWithCelJs } from './parser.ts';
import { Double, fitsInt, type Value } from './values.ts';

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
const OPERATOR_NAMES: Record<string, string> = { in: '@in', '[]': '_[_]', '[?]': '_[?_]' };

function literal(value: unknown, offset: number): Expr {
  if (typeof value === 'object' && value !== null) {
    throw new ExpressionError(`${value instanceof Uint8Array ? 'bytes are' : 'uint is'} not supported`, offset);
  }
  if (typeof value === 'bigint' && !fitsInt(value)) throw new ExpressionError('invalid int literal', offset);
  return { kind: 'literal', offset, value: typeof value === 'number' ? new Double(value) : (value as Value) };
}

function entry(key: ASTNode | undefined, value: ASTNode, notes: ParserNotes): LiteralEntry {
  const { start, input } = key ?? value;
  const mark = notes.marks.findIndex((offset) => offset < start && /^[\s(]*$/.test(input.slice(offset, start)));
  if (mark >= 0) notes.marks.splice(mark, 1);
  return { optional: mark >= 0, ...(key && { key: convert(key, notes) }), value: convert(value, notes) };
}

function macro(name: MacroName, range: Expr, args: Expr[]): Expr | undefined {
  const shapes = MACROS[name].map((shape) => shape.split(',').map(Number) as [number, number]);
  const [count] = shapes.find(([variables, rest]) => variables + rest === args.length) ?? [];
  if (!count) return undefined;
  const variables = args.slice(0, count).map((arg) => {
    if (arg.kind !== 'name' || arg.name === '__result__')
      throw new ExpressionError(`the variable of ${name}() must be a simple name`, arg.offset);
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

function unary(node: ASTNode & { op: '!_' | '-_' }, notes: ParserNotes): Expr {
  const { op, args: operand, start: offset, input } = node;
  if (/^(-[\s-]*!|![\s!]*-(?!\s*\d))/.test(input.slice(offset)))
    throw new ExpressionError('syntax error: put brackets between - and !', offset);
  const adjacent = !input.slice(offset + 1, operand.start).trim();
  // The API server's parser drops a doubled sign, and takes a minus as part of a number.
  if (adjacent && operand.op === op) return convert(operand.args as ASTNode, notes);
  if (adjacent && op === '-_' && operand.op === 'value') {
    if (typeof operand.args === 'bigint' || typeof operand.args === 'number') return literal(-operand.args, offset);
  }
  return { kind: 'call', offset, name: op, args: [convert(operand, notes)] };
}

function argumentsOf({ input, end }: ASTNode, args: ASTNode[], notes: ParserNotes): Expr[] {
  // cel-js allows this, and the API server does not.
  if (
    input
      .slice(0, end - 1)
      .trimEnd()
      .endsWith(',')
  )
    throw new ExpressionError('syntax error: a comma before )', end);
  return args.map((arg) => convert(arg, notes));
}

/** cel-js allows `a ? b ? c : d : e`, and the API server does not. */
function refuseBareConditional([condition, middle, last]: [ASTNode, ASTNode, ASTNode]): void {
  const { op, input, start, end } = middle;
  if (op !== '?:' || (input.slice(condition.end, start).includes('(') && input.slice(end, last.start).includes(')')))
    return;
  throw new ExpressionError('syntax error: a conditional between ? and : needs brackets', start);
}

function convert(node: ASTNode, notes: ParserNotes): Expr {
  const offset = node.pos;
  switch (node.op) {
    case 'value':
      if (node.input.startsWith('0X', offset)) throw new ExpressionError('syntax error: write 0x', offset);
      return literal(node.args, offset);
    case 'id':
      return { kind: 'name', offset, name: node.args };
    case '.':
    case '.?': {
      const operand = convert(node.args[0], notes);
      return { kind: 'select', offset, operand, field: node.args[1], optional: node.op === '.?' };
    }
    case 'list':
      return { kind: 'list', offset, entries: node.args.map((item) => entry(undefined, item, notes)) };
    case 'map':
      return { kind: 'map', offset, entries: node.args.map(([key, value]) => entry(key, value, notes)) };
    case 'call':
      return globalCall(node.args[0], argumentsOf(node, node.args[1], notes), offset);
    case 'rcall':
      return method(
        node.args[0],
        convert(node.args[1], notes),
        argumentsOf(node, node.args[2], notes),
        node.args[1].end,
      );
    case '?:':
      refuseBareConditional(node.args);
      return { kind: 'call', offset, name: '_?_:_', args: node.args.map((arg) => convert(arg, notes)) };
    case '<=': {
      const [operator] = /[<>=!]=/.exec(notes.source.slice(node.args[0].end)) as RegExpExecArray;
      return { kind: 'call', offset, name: `_${operator}_`, args: node.args.map((arg) => convert(arg, notes)) };
    }
    case '!_':
    case '-_':
      return unary(node, notes);
    default:
      return {
        kind: 'call',
        offset,
        name: OPERATOR_NAMES[node.op] ?? `_${node.op}_`,
        args: node.args.map((arg) => convert(arg, notes)),
      };
  }
}

export function parse(source: string): Expr {
  const { ast, ...notes } = parseWithCelJs(source);
  const expr = convert(ast, notes);
  if (notes.marks[0] !== undefined) throw new ExpressionError('syntax error: unexpected ?', notes.marks[0]);
  return expr;
}
