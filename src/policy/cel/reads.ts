// Notes which values of an object an expression reads, so that the ratchet can tell whether a write changed any.

import { at, isObject, type JsonObject, type Path } from '../../kube/json.ts';
import { spendSteps } from './budget.ts';
import { equalIfPresent } from './compare.ts';
import { type Element, isList, isMap, Optional, type Value } from './values.ts';

/** How much of a field was looked at, from least to most. A map that is only stepped through is read for its `type`. */
const EXTENTS = ['presence', 'type', 'keys', 'value'] as const;
type Extent = (typeof EXTENTS)[number];

interface Read {
  path: Path;
  extent: Extent;
}

function observed(object: JsonObject, { path, extent }: Read): Element | undefined {
  const value = at(object, path);
  if (extent === 'presence') return value !== undefined;
  if (extent === 'value' || !isObject(value)) return value;
  return extent === 'keys' ? { keys: Object.keys(value).sort() } : {};
}

export class Reads {
  readonly #object: JsonObject;
  /** The object's maps that the expression has reached. Those inside a list are not here: a list counts whole. */
  readonly #paths = new Map<unknown, Path>();
  readonly #reads = new Map<string, Read>();

  constructor(object: JsonObject) {
    this.#object = object;
    this.#paths.set(object, []);
  }

  /** Notes a look-up of `key`, which found `value`. */
  field(container: Value, key: Value, value: Value | undefined): void {
    const path = this.#pathTo(container, key);
    if (!path) return;
    if (isMap(value)) this.#paths.set(value, path);
    this.#note(path, isMap(value) ? 'type' : 'value');
  }

  presence(container: Value, key: Value): void {
    this.#note(this.#pathTo(container, key), 'presence');
  }

  keys(container: Value): void {
    this.#note(this.#paths.get(container), 'keys');
  }

  /** Notes a use of all of a value, which may have been built around the object's maps. */
  whole(value: Element | undefined): void {
    spendSteps(2);
    if (value instanceof Optional) this.whole(value.value);
    else if (isList(value) || value instanceof Map) for (const each of value.values()) this.whole(each);
    else this.#note(this.#paths.get(value), 'value');
  }

  /** The fields read, without those that were only on the way to another. */
  fields(): Path[] {
    const paths = [...this.#reads.values()].map(({ path }) => path);
    const parents = new Set(paths.map((path) => JSON.stringify(path.slice(0, -1))));
    return paths.filter((path) => !parents.has(JSON.stringify(path)));
  }

  get isEmpty(): boolean {
    return !this.#reads.size;
  }

  areSameIn(other: JsonObject): boolean {
    return [...this.#reads.values()].every((read) =>
      equalIfPresent(observed(this.#object, read), observed(other, read)),
    );
  }

  #pathTo(container: Value, key: Value): Path | undefined {
    const path = this.#paths.get(container);
    return path && typeof key === 'string' ? [...path, key] : undefined;
  }

  #note(path: Path | undefined, extent: Extent): void {
    if (!path) return;
    const key = JSON.stringify(path);
    spendSteps(40 + key.length / 8);
    const earlier = this.#reads.get(key)?.extent ?? 'presence';
    if (EXTENTS.indexOf(extent) >= EXTENTS.indexOf(earlier)) this.#reads.set(key, { path, extent });
  }
}
