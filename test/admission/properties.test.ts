import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BUILTIN_RULES } from '../../src/policy/builtin/index.ts';
import { BIG, objects, WORLD } from '../fixtures/generated-objects.ts';
import { mutate, overTheWire, update, validate } from '../harness/engine.ts';

const scene = { objects: WORLD };
const holds = (check, ...more) =>
  fc.assert(fc.asyncProperty(objects, ...more, check), { seed: 20270102, numRuns: 1200 });

/** Every value by its path. Empty containers and nulls say nothing, so they are left out. */
function leaves(value, path: string[] = [], found = new Map<string, unknown>()) {
  if (typeof value !== 'object') return found.set(JSON.stringify(path), value);
  for (const [key, child] of Object.entries(value ?? {})) leaves(child, [...path, key], found);
  return found;
}

const MARKERS = ['kube-usher.io/added', 'kube-usher.io/mutated-by'].map((key) => ['metadata', 'annotations', key]);

test("a patch applies, keeps what the user wrote, stays on its rules' paths and holds no copied number", async () => {
  let changed = 0;
  await holds(async (object) => {
    const { object: after, patch, findings, crashes } = await mutate(object, scene);
    const [was, is] = [leaves(overTheWire(object)), leaves(after)];
    const acting = BUILTIN_RULES.filter(({ id }) =>
      findings.some(({ rule, outcome }) => rule === id && outcome === 'mutated'),
    );
    const allowed = [...acting.flatMap(({ writes }) => writes), ...(acting.length ? MARKERS : [])];
    const isAllowed = (path: string[]) =>
      allowed.some((pattern) => pattern.every((step, depth) => step === '*' || String(step) === path[depth]));
    expect(crashes).toEqual([]);
    expect([...was].filter(([path, value]) => is.get(path) !== value)).toEqual([]);
    expect([...is.keys()].filter((path) => !was.has(path) && !isAllowed(JSON.parse(path)))).toEqual([]);
    expect(JSON.stringify(patch)).not.toContain(String(BIG));
    changed += Number(patch.length > 0);
  });
  expect(changed).toBeGreaterThan(400);
});

test('a second pass is empty, and so is an update with what was stored', () =>
  holds(async (object) => {
    const { object: after } = await mutate(object, scene);
    expect((await mutate(after, scene)).patch).toEqual([]);
    expect((await update(after, after, scene)).patch).toEqual([]);
  }));

test('replacing an object with its manifest changes nothing, and is not denied anew', () =>
  holds(async (object) => {
    const { object: stored } = await mutate(object, scene);
    expect((await update(stored, object, scene)).object).toEqual(stored);
    expect((await validate(stored, { ...scene, request: { oldObject: stored } })).findings).toEqual([]);
  }));

test('no rule throws on an update from any object to any other', () =>
  holds(async (object, other) => {
    const oldObject = (await mutate(other, scene)).object;
    const changed = { ...object, apiVersion: other.apiVersion, kind: other.kind };
    expect((await update(oldObject, changed, scene)).crashes).toEqual([]);
    expect((await validate(object, { ...scene, request: { oldObject } })).crashes).toEqual([]);
  }, objects));
