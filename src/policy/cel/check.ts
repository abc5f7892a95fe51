// Checks names and types as the API server does when a policy is created, so that what loads here is accepted there.

import { overloadsOf } from './library/index.ts';
import type { Overload } from './library/overload.ts';
import { ExpressionError } from './parser.ts';
import type { Expr, ExprOf, LiteralEntry } from './syntax.ts';
import {
  BOOL,
  type CelType,
  DYN,
  formatType,
  INT,
  instantiate,
  isParameter,
  mostGeneral,
  OPTIONAL,
  Substitutions,
  sameType,
  typeOf,
} from './types.ts';
import { typeNameOf } from './values.ts';

export type Declarations = ReadonlyMap<string, CelType>;

/** Names that stand for a type, as in `type(x) == string`. */
export const TYPE_NAMES = new Set([
  'bool',
  'int',
  'uint',
  'double',
  'string',
  'bytes',
  'list',
  'map',
  'null_type',
  'type',
  OPTIONAL,
]);

const MAX_DEPTH = 200;
const HINTS = new Map([
  ['authorizer', 'the authorizer is not supported'],
  ['params', "undeclared reference to 'params': the policy has no paramKind"],
  ['variables', "undeclared reference to 'variables': a matchCondition cannot use them"],
]);

export interface Checked {
  typeAt(expr: Expr): CelType;
  /** The overloads that a call's arguments may fit. */
  candidatesAt(call: Expr): readonly Overload[];
}

class Checker implements Checked {
  readonly #substitutions = new Substitutions();
  readonly #types = new Map<Expr, CelType>();
  readonly #candidates = new Map<Expr, Overload[]>();
  /** The members of each literal, which must turn out to have one type. */
  readonly #alike: LiteralEntry[][] = [];
  #uses = 0;
  #depth = 0;
  #insideFormat = 0;

  typeAt(expr: Expr): CelType {
    return this.#substitutions.resolve(this.#types.get(expr) as CelType, DYN);
  }

  candidatesAt(call: Expr): readonly Overload[] {
    return this.#candidates.get(call) ?? [];
  }

  check(expr: Expr, names: Declarations): CelType {
    // The server balances chains of `&&` and `||`, so they may be of any length.
    const step = Number(expr.kind !== 'call' || !['_&&_', '_||_'].includes(expr.name));
    this.#depth += step;
    if (this.#depth > MAX_DEPTH) throw new ExpressionError('it is nested too deeply', expr.offset);
    const type = this.#infer(expr, names);
    this.#depth -= step;
    this.#types.set(expr, type);
    return type;
  }

  checkLiterals(): void {
    for (const entries of this.#alike) {
      const types = entries.map((entry) => this.#memberType(entry));
      const odd = types.findIndex((type) => !sameType(type, types[0] as CelType));
      if (odd < 0) continue;
      const [expected, found] = [types[0], types[odd]].map((type) => formatType(type as CelType));
      const cause = `expected type '${expected}' but found '${found}': the members of a literal must have one type`;
      throw new ExpressionError(cause, entries[odd]?.value.offset ?? 0);
    }
  }

  #memberType({ value, optional }: LiteralEntry): CelType {
    const type = this.typeAt(value);
    if (optional && type.name !== OPTIONAL)
      throw new ExpressionError('an entry marked ? must be optional', value.offset);
    return optional ? (type.params[0] as CelType) : type;
  }

  #infer(expr: Expr, names: Declarations): CelType {
    switch (expr.kind) {
      case 'literal':
        return typeOf(typeNameOf(expr.value));
      case 'name':
        return declaredType(expr, names);
      case 'select':
        return this.#field(expr, names);
      case 'has':
        this.#field({ ...expr, kind: 'select', optional: false }, names);
        return BOOL;
      case 'list':
        return typeOf('list', this.#members(expr.entries, names));
      case 'map': {
        const keys = expr.entries.map(({ key }) => ({ value: key as Expr, optional: false }));
        return typeOf('map', this.#members(keys, names), this.#members(expr.entries, names));
      }
      case 'call':
        return this.#call(expr, names);
      case 'macro':
        return this.#macro(expr, names);
    }
  }

  #fresh(): CelType {
    return instantiate(typeOf('T'), this.#uses++);
  }

  #expect(expr: Expr, expected: CelType, names: Declarations): CelType {
    const type = this.check(expr, names);
    if (this.#substitutions.unify([type], [expected])) return this.#substitutions.resolve(expected);
    const [wanted, found] = [expected, type].map((each) => formatType(this.#substitutions.resolve(each, DYN)));
    throw new ExpressionError(`expected type '${wanted}' but found '${found}'`, expr.offset);
  }

  /** The type inside an expression that must be optional. */
  #unwrap(expr: Expr, names: Declarations): CelType {
    return this.#expect(expr, typeOf(OPTIONAL, this.#fresh()), names).params[0] as CelType;
  }

  #field({ operand, field, optional, offset }: ExprOf<'select'>, names: Declarations): CelType {
    const outer = this.#substitutions.resolve(this.check(operand, names));
    const type = outer.name === OPTIONAL ? (outer.params[0] as CelType) : outer;
    let result = type.name === 'map' ? type.params[1] : type.fields?.get(field);
    if (type.name === 'dyn' || (isParameter(type) && this.#substitutions.unify([DYN], [type]))) result = DYN;
    if (!result) {
      const cause = type.fields
        ? `undefined field '${field}'`
        : `type '${formatType(type)}' does not support field selection`;
      throw new ExpressionError(cause, offset);
    }
    return optional || outer !== type ? typeOf(OPTIONAL, result) : result;
  }

  #members(entries: LiteralEntry[], names: Declarations): CelType {
    if (!this.#insideFormat) this.#alike.push(entries);
    const types = entries.map(({ value, optional }) =>
      optional ? this.#unwrap(value, names) : this.check(value, names),
    );
    if (!types.length) return this.#fresh();
    return types.reduce((a, b) => (this.#substitutions.unify([a], [b]) ? mostGeneral(a, b) : DYN));
  }

  #call(expr: ExprOf<'call'>, names: Declarations): CelType {
    const isFormat = Number(expr.name === '.format');
    this.#insideFormat += isFormat;
    const args = expr.args.map((arg) => this.check(arg, names));
    this.#insideFormat -= isFormat;
    const name = expr.name.replace(/^\./, '');
    const overloads = overloadsOf(expr.name);
    if (!overloads) throw new ExpressionError(`the function ${name}() is unknown or not supported`, expr.offset);

    const results: CelType[] = [];
    const candidates = overloads.filter(({ params, result }) => {
      const use = this.#uses++;
      const fits = this.#substitutions.unify(
        args,
        params.map((param) => instantiate(param, use)),
      );
      if (fits) results.push(this.#substitutions.resolve(instantiate(result, use)));
      return fits;
    });
    this.#candidates.set(expr, candidates);
    const [first] = results;
    if (first) return results.every((result) => sameType(result, first)) ? first : DYN;
    const applied = args.map((arg) => formatType(this.#substitutions.resolve(arg, DYN))).join(', ');
    throw new ExpressionError(`found no matching overload for '${name}' applied to '(${applied})'`, expr.offset);
  }

  /** The types of a macro's variables: an item or a key, or an index or key and its value. */
  #variables({ name, range, variables }: ExprOf<'macro'>, names: Declarations): CelType[] {
    if (name === 'optMap' || name === 'optFlatMap') return [this.#unwrap(range, names)];
    const type = this.#substitutions.resolve(this.check(range, names));
    if (type.name === 'list') return variables.length > 1 ? [INT, ...type.params] : [...type.params];
    if (type.name === 'map') return [...type.params];
    if ((type.name === 'dyn' || isParameter(type)) && this.#substitutions.unify([DYN], [type])) return [DYN, DYN];
    throw new ExpressionError(`${name}() needs a list or a map, but found '${formatType(type)}'`, range.offset);
  }

  #macro(expr: ExprOf<'macro'>, outer: Declarations): CelType {
    const types = this.#variables(expr, outer);
    const first = types[0] as CelType;
    const names = new Map(outer);
    for (const [index, name] of expr.variables.entries()) names.set(name, types[index] as CelType);
    if (expr.filter) this.#expect(expr.filter, BOOL, names);
    switch (expr.name) {
      case 'map':
      case 'transformList':
        return typeOf('list', this.check(expr.body, names));
      case 'transformMap':
        return typeOf('map', first, this.check(expr.body, names));
      case 'optMap':
        return typeOf(OPTIONAL, this.check(expr.body, names));
      case 'optFlatMap':
        return typeOf(OPTIONAL, this.#unwrap(expr.body, names));
      default:
        this.#expect(expr.body, BOOL, names);
        return expr.name === 'filter' ? typeOf('list', first) : BOOL;
    }
  }
}

function declaredType({ name, offset }: ExprOf<'name'>, names: Declarations): CelType {
  const type = names.get(name) ?? (TYPE_NAMES.has(name) ? typeOf('type', typeOf(name)) : undefined);
  if (!type) throw new ExpressionError(HINTS.get(name) ?? `undeclared reference to '${name}'`, offset);
  return type;
}

/** Throws an `ExpressionError` at the first mistake. */
export function check(expr: Expr, names: Declarations): Checked {
  const checker = new Checker();
  checker.check(expr, names);
  checker.checkLiterals();
  return checker;
}
