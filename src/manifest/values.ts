// Turns syntax nodes into the values that kubectl would send. The library's toJS is quadratic in the number of aliases.

import { type Alias, isAlias, isMap, isScalar, isSeq, type Pair, type ParsedNode, type Scalar } from 'yaml';
import { isObject, type Json, type JsonObject } from '../kube/json.ts';
import { type AliasAllowance, MAX_DEPTH, tooDeep } from './limits.ts';
import { type PlainValue, readPlain } from './scalars.ts';
import { TextError } from './source.ts';

export type MapEntry = Pair<ParsedNode, ParsedNode | null>;

export interface ReadOptions {
  /** Where the document starts in its file. */
  base: number;
  allowance: AliasAllowance;
  /** Reads an integer that a number would round as a bigint. Use it for writing YAML, never for the rules. */
  exact?: boolean;
  /** For settings, which need not follow kubectl: a repeated key is an error, and `no` is a string. */
  strict?: boolean;
}

export interface ValueReader {
  read(node: ParsedNode | null): Json;
  /** The node that each alias stands for, of those read so far. */
  targets: ReadonlyMap<Alias, ParsedNode>;
}

interface Reading extends ReadOptions {
  anchors: Map<string, ParsedNode>;
  targets: Map<Alias, ParsedNode>;
  /** The outermost alias that is being expanded. */
  within?: ParsedNode;
}

const TAG = 'tag:yaml.org,2002:';
const TYPED_TAGS = ['int', 'float', 'bool', 'null'].map((name) => TAG + name);
/** What an expanded value costs besides its text. */
const VALUE_COST = 8;

function errorAt({ base }: Reading, node: ParsedNode, message: string): TextError {
  return new TextError(base + node.range[0], message);
}

function scalarValue({ value, type, tag }: Scalar): PlainValue {
  const text = String(value ?? '');
  if (tag === `${TAG}binary`) return Buffer.from(text, 'base64').toString();
  return (tag ? TYPED_TAGS.includes(tag) : type === 'PLAIN') ? readPlain(text) : text;
}

function scalar(node: Scalar.Parsed, reading: Reading): Json {
  const value = scalarValue(node);
  if (reading.strict && typeof value === 'boolean' && node.source.toLowerCase() !== `${value}`) return node.source;
  if (typeof value === 'bigint') return reading.exact ? (value as never) : Number(value);
  if (typeof value !== 'number' || Number.isFinite(value)) return value;
  throw errorAt(reading, node, `${node.source} is a number that JSON cannot hold; put it in quotes`);
}

/** The last entry of a map with this key, which is the one that counts. */
export function entryOf(node: ParsedNode | null | undefined, key: string): MapEntry | undefined {
  if (!isMap(node)) return undefined;
  return node.items.findLast((entry) => isScalar(entry.key) && String(scalarValue(entry.key)) === key);
}

function expand(alias: Alias.Parsed, reading: Reading, depth: number): Json {
  // An anchor may be defined again later, so an alias keeps the target that it had where it stands.
  const target = reading.targets.get(alias) ?? reading.anchors.get(alias.source);
  if (!target) throw errorAt(reading, alias, `*${alias.source.slice(0, 64)} names no anchor; if it is text, quote it`);
  if (target.range[0] <= alias.range[0] && alias.range[0] < target.range[1]) {
    throw errorAt(reading, alias, 'this alias lies inside its own anchor');
  }
  reading.targets.set(alias, target);
  return read(target, reading.within ? reading : { ...reading, within: alias }, depth);
}

function setField(object: JsonObject, key: string, value: Json | undefined): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

/** Unlike YAML's, kubectl's merge also overrides the keys that stand before it. */
function merge(object: JsonObject, { key, value }: MapEntry, reading: Reading, depth: number): void {
  for (const merged of [read(value, reading, depth)].flat().reverse()) {
    if (!isObject(merged)) throw errorAt(reading, key, '"<<" needs a map, or a list of maps, to merge');
    for (const [name, field] of Object.entries(merged)) setField(object, name, field);
  }
}

function keyOf(key: ParsedNode, reading: Reading, depth: number): string {
  const name = read(key, reading, depth);
  if (typeof name !== 'object') return String(name);
  const cause = isMap(key) ? 'a key is a map; is this a template that was not rendered?' : 'a key is null or a list';
  throw errorAt(reading, key, cause);
}

function map(entries: readonly MapEntry[], reading: Reading, depth: number): JsonObject {
  const object: JsonObject = {};
  for (const entry of entries) {
    if (isScalar(entry.key) && entry.key.type === 'PLAIN' && entry.key.value === '<<') {
      merge(object, entry, reading, depth);
      continue;
    }
    const key = keyOf(entry.key, reading, depth);
    if (reading.strict && Object.hasOwn(object, key)) {
      throw errorAt(reading, entry.key, `${JSON.stringify(key.slice(0, 64))} is repeated; keys must be unique`);
    }
    setField(object, key, read(entry.value, reading, depth));
  }
  return object;
}

function charge(node: ParsedNode | null, alias: ParsedNode, reading: Reading): void {
  reading.allowance.left -= VALUE_COST + (isScalar(node) ? node.range[1] - node.range[0] : 0);
  if (reading.allowance.left < 0) throw errorAt(reading, alias, 'aliases expand to too much for a file of this size');
}

function read(node: ParsedNode | null, reading: Reading, depth: number): Json {
  if (reading.within) charge(node, reading.within, reading);
  else if (node?.anchor) reading.anchors.set(node.anchor, node);
  if (!node) return null;
  if (isScalar(node)) return scalar(node, reading);
  if (isAlias(node)) return expand(node, reading, depth);
  if (depth >= MAX_DEPTH) throw tooDeep(reading.base + (reading.within ?? node).range[0]);
  return isSeq(node) ? node.items.map((item) => read(item, reading, depth + 1)) : map(node.items, reading, depth + 1);
}

/** For one document. Its root must be read first, since that finds the anchors. */
export function valueReader(options: ReadOptions): ValueReader {
  const reading: Reading = { ...options, anchors: new Map(), targets: new Map() };
  return { read: (node) => read(node, reading, 0), targets: reading.targets };
}
