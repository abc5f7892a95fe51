// CEL's static types, and the rules by which the API server's checker matches them.

export interface CelType {
  name: string;
  params: readonly CelType[];
  /** Set for an object type, such as that of `request`. */
  fields?: ReadonlyMap<string, CelType>;
}

export function typeOf(name: string, ...params: CelType[]): CelType {
  return { name, params };
}

export const DYN = typeOf('dyn');
export const BOOL = typeOf('bool');
export const INT = typeOf('int');
export const STRING = typeOf('string');
export const OPTIONAL = 'optional_type';
export const TIMESTAMP = 'google.protobuf.Timestamp';
export const DURATION = 'google.protobuf.Duration';
export const QUANTITY = 'kubernetes.Quantity';

const SHORT_NAMES: Record<string, string> = {
  optional: OPTIONAL,
  timestamp: TIMESTAMP,
  duration: DURATION,
  quantity: QUANTITY,
};
const NOT_NULLABLE = new Set(['bool', 'int', 'double', 'string', 'list', 'map', 'type']);

/** Reads types such as `string, map<A, list<int>>`. A single capital is a type parameter. */
export function parseTypes(text: string): CelType[] {
  const levels: CelType[][] = [[]];
  for (const [, name, opens] of text.matchAll(/(\w+)(<)?|>/g)) {
    const params: CelType[] = [];
    if (name) levels.at(-1)?.push({ name: SHORT_NAMES[name] ?? name, params });
    else levels.pop();
    if (opens) levels.push(params);
  }
  return levels[0] as CelType[];
}

export function objectType(name: string, fields: Record<string, CelType | string>): CelType {
  const entries = Object.entries(fields).map(([field, type]): [string, CelType] => [
    field,
    typeof type === 'string' ? (parseTypes(type)[0] as CelType) : type,
  ]);
  return { name, params: [], fields: new Map(entries) };
}

export function formatType({ name, params }: CelType): string {
  return params.length ? `${name}(${params.map(formatType).join(', ')})` : name;
}

export function isParameter({ name }: CelType): boolean {
  return /^[A-Z]\d*$/.test(name);
}

export function sameType(a: CelType, b: CelType): boolean {
  return formatType(a) === formatType(b);
}

/** Gives the type parameters of one use of a function names of their own. */
export function instantiate(type: CelType, use: number): CelType {
  if (isParameter(type)) return typeOf(`${type.name}${use}`);
  return type.params.length ? typeOf(type.name, ...type.params.map((param) => instantiate(param, use))) : type;
}

function isAsGeneral(a: CelType, b: CelType): boolean {
  if (a.name === 'dyn' || isParameter(a)) return true;
  if (a.name !== b.name) return false;
  return a.name === 'type' || a.params.every((param, index) => isAsGeneral(param, b.params[index] as CelType));
}

export function mostGeneral(a: CelType, b: CelType): CelType {
  return isAsGeneral(a, b) ? a : b;
}

/** What the type parameters of one expression have been found to stand for. */
export class Substitutions {
  readonly #types = new Map<string, CelType>();
  #undo: [string, CelType | undefined][] = [];

  /** With `unknown`, a parameter that stands for nothing yet becomes that type. */
  resolve(type: CelType, unknown?: CelType): CelType {
    const known = this.#types.get(type.name);
    if (known) return this.resolve(known, unknown);
    if (isParameter(type)) return unknown ?? type;
    return type.params.length ? typeOf(type.name, ...type.params.map((param) => this.resolve(param, unknown))) : type;
  }

  /** Whether each type fits its counterpart. Only if all do are the substitutions that it took kept. */
  unify(types: readonly CelType[], others: readonly CelType[]): boolean {
    this.#undo = [];
    if (this.#allFit(types, others)) return true;
    for (const [name, earlier] of this.#undo.reverse()) {
      if (earlier) this.#types.set(name, earlier);
      else this.#types.delete(name);
    }
    return false;
  }

  #allFit(types: readonly CelType[], others: readonly CelType[]): boolean {
    return types.length === others.length && types.every((type, index) => this.#fits(type, others[index] as CelType));
  }

  #fits(a: CelType, b: CelType): boolean {
    if (isParameter(b)) {
      if (this.#bind(b, a)) return true;
      if (this.#types.has(b.name)) return false;
    }
    if (isParameter(a)) return this.#bind(a, b);
    if (a.name === 'dyn' || b.name === 'dyn') return true;
    if (a.name === 'null_type') return !NOT_NULLABLE.has(b.name);
    if (b.name === 'null_type') return !NOT_NULLABLE.has(a.name);
    return a.name === b.name && (a.name === 'type' || this.#allFit(a.params, b.params));
  }

  #bind(parameter: CelType, type: CelType): boolean {
    const known = this.#types.get(parameter.name);
    if (sameType(type, parameter) || (known && sameType(type, known))) return true;
    if (known && !this.#fits(type, known)) return false;
    const general = known ? mostGeneral(type, known) : type;
    if (this.#occurs(parameter, general)) return known !== undefined;
    this.#undo.push([parameter.name, known]);
    this.#types.set(parameter.name, general);
    return true;
  }

  #occurs(parameter: CelType, type: CelType): boolean {
    const known = this.#types.get(type.name);
    return (
      type.name === parameter.name || (known ? [known] : type.params).some((each) => this.#occurs(parameter, each))
    );
  }
}
