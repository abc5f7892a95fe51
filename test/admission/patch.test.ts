import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withFields } from '../../src/admission/patch.ts';
import { overTheWire, patched } from '../harness/engine.ts';

const key = fc.constantFrom('a', 'b', 'x/~y');
const { value, map } = fc.letrec((tie) => ({
  map: fc.dictionary(key, tie('value'), { noNullPrototype: true }),
  value: fc.oneof({ maxDepth: 3 }, fc.constantFrom('text', null), tie('map'), fc.array(tie('map'), { maxLength: 2 })),
}));
const path = fc.tuple(key, fc.array(fc.oneof(key, fc.constant(0)), { maxLength: 3 })).map((steps) => steps.flat());
const edits = fc.array(fc.record({ path, value }), { minLength: 1, maxLength: 4 });

test("the patch leads to the draft's object, and neither the original nor an edit's value is changed", () => {
  let applied = 0;
  const holds = (object, some) => {
    const before = JSON.stringify([object, some]);
    const draft = withFields({ object, patch: [] }, some);
    expect(JSON.stringify([object, some])).toBe(before);
    if (!draft) return;
    applied++;
    expect(patched(object, ...overTheWire(draft.patch))).toEqual(draft.object);
  };
  fc.assert(fc.property(map, edits, holds), { seed: 20270104, numRuns: 1000 });
  expect(applied).toBeGreaterThan(200);
});

test('fields of a new map share one operation, even those inside an earlier value', () => {
  const { patch } = withFields({ object: {}, patch: [] }, [
    { path: ['map', 'list'], value: [] },
    { path: ['map', 'list', 0], value: 'first' },
    { path: ['map', 'key'], value: 'second' },
  ]);
  expect(patch).toEqual([{ op: 'add', path: '/map', value: { list: ['first'], key: 'second' } }]);
});

test('a key named __proto__ is kept as data, and is never written', () => {
  const draft = { object: JSON.parse('{"labels":{"__proto__":{"a":"b"}}}'), patch: [] };
  const edited = withFields(draft, [{ path: ['labels', 'a'], value: 'c' }]);
  expect(JSON.stringify(edited.object)).toBe('{"labels":{"__proto__":{"a":"b"},"a":"c"}}');
  expect(withFields({ object: {}, patch: [] }, [{ path: ['__proto__', 'a'], value: 'b' }])).toBeUndefined();
});
