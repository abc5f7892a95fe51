import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Document, isCollection, visit } from 'yaml';
import { withFields } from '../../src/admission/patch.ts';
import type { Json, JsonObject, Path } from '../../src/kube/json.ts';
import { documentWriter, editedDocument } from '../../src/manifest/rewrite.ts';
import { documentsOf, HEAD, objectsOf } from './support.ts';

function setting(path: Path, value: Json) {
  return (object: JsonObject) => withFields({ object, patch: [] }, [{ path, value }])?.object ?? object;
}

function edit(text: string, path: Path, value: Json = '01') {
  return documentsOf(text).map((document) => editedDocument(document, () => setting(path, value)))[0];
}

test.each([
  [
    'comments and numbers',
    'a: # one\n  n: 9007199254740993 # two\n# three\nz: 0x10\n',
    'a: # one\n  n: 9007199254740993 # two\n  k: "01"\n# three\nz: 0x10\n',
  ],
  ['an empty value', 'a: # none\nz: 1\n', 'a: # none\n  k: "01"\nz: 1\n'],
  ['a null', 'a: null # none\n', 'a: # none\n  k: "01"\n'],
  ['an empty map', 'a: {}\n', 'a:\n  k: "01"\n'],
  ['a flow map', 'a: { b: 1, }\n', 'a: { b: 1, k: "01", }\n'],
  ['a block of text', 'a:\n  t: |+\n    x\n\nz: 1\n', 'a:\n  t: |+\n    x\n\n  k: "01"\nz: 1\n'],
  [
    'an anchor',
    'a: &a\n  b: 9007199254740993\nz: *a\n',
    'a: &a\n  b: 9007199254740993\n  k: "01"\nz: {b: 9007199254740993}\n',
  ],
  ['an alias', 'z: &z {b: "no"}\na: *z # same\n', 'z: &z {b: "no"}\na: # same\n  b: "no"\n  k: "01"\n'],
  ['a merged key', 'z: &z {a: {b: 1}}\n<<: *z\n', 'z: &z {a: {b: 1}}\n<<: *z\na:\n  b: 1\n  k: "01"\n'],
  ['an anchor that is merged', 'a: &a {b: 1}\nz:\n  <<: *a\n', 'a: &a {b: 1, k: "01"}\nz:\n  <<: {b: 1}\n'],
])('an edit beside %s changes nothing else', (_, before, after) => {
  expect(edit(HEAD + before, ['a', 'k'])).toBe(`---\n${HEAD}${after}`);
});

test('a file with CRLF is written back with CRLF, whether it is edited in place or written afresh', () => {
  const crlf = (text: string) => text.replaceAll('\n', '\r\n');
  const text = `--- # first\n${HEAD}a:\n  t: |\n    x\n`;
  expect(edit(crlf(text), ['a', 'k'])).toBe(crlf(`${text}  k: "01"\n`));
  const afresh = (input: string) => documentWriter()(documentsOf(input)[0].manifests[0]);
  expect(afresh(crlf(text))).toBe(crlf(afresh(text)));
});

test('an edit that would not read back is given up, and the object can be written afresh', () => {
  const [document] = documentsOf(`${HEAD}a: {b: 1}\n<<: {a: {c: 9007199254740993}}\n`);
  const transform = setting(['a', 'k'], 'true');
  expect(editedDocument(document, () => transform)).toBeUndefined();
  expect(documentWriter()(document.manifests[0], transform)).toContain('a:\n  c: 9007199254740993\n  k: "true"\n');
});

test('any layout is edited in place, and keeps every comment', () => {
  const key = fc.constantFrom('a', 'b', 'c');
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 1, 'x', 'two\nlines\n', 'yes', ''),
      fc.dictionary(key, tie('value'), { noNullPrototype: true }),
      fc.array(tie('value'), { maxLength: 2 }),
    ),
  }));
  const path = fc.array(fc.oneof(key, fc.nat(1)), { maxLength: 3 });
  const style = fc.record({
    indent: fc.constantFrom(2, 4),
    indentSeq: fc.boolean(),
    nullStr: fc.constantFrom('null', '~'),
  });
  const property = fc.property(
    fc.tuple(value, path, value, fc.boolean()),
    style,
    fc.oneof(fc.constant(0), fc.nat(255)),
    ([v, steps, added, shared], options, flows) => {
      // The same value twice is written as an anchor and an alias.
      const document = new Document({ apiVersion: 'v1', kind: 'A', v, w: shared ? v : 1 }, { version: '1.1' });
      let count = 0;
      visit(document, (_, node, above) => {
        if (isCollection(node) && above.length > 1 && node.items.length)
          node.flow = Boolean((flows >> (count++ % 8)) & 1);
      });
      const text = `# top\n${document.toString({ ...options, directives: false })}# end\n`;
      const edited = edit(text, ['v', ...steps], added as Json) ?? 'given up';
      expect(edited).toMatch(/^---\n# top\n[\s\S]*# end\n$/);
      expect(objectsOf(edited)).toEqual([setting(['v', ...steps], added as Json)(objectsOf(text)[0])]);
    },
  );
  fc.assert(property, { seed: 4, numRuns: 2000 });
});
