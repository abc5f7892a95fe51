import { join } from 'node:path';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decodingStream } from '../../src/kube/text-decoding.ts';
import { lineOf } from '../../src/manifest/document.ts';
import { blockText } from '../../src/manifest/render.ts';
import { readTextFile } from '../../src/manifest/text-file.ts';
import { parseSettings } from '../../src/policy/parse-settings.ts';
import { run } from '../harness/processes.ts';
import { kubernetesBin, VERSIONS } from '../harness/programs.ts';
import { documentsOf, example, HEAD, objectsOf, saved } from './support.ts';

const JOB = example('job.yaml');
const SETTINGS = example('settings.yaml');

const SCALARS =
  `y Y yes yEs NO on Off n TRUE tRUE ~ Null nULL 0 -0 00 01 08 010 0o17 0O17 0x1F 0X1f -0x1f 0b11 -0b11 1_000
  _1 1_ +1 1e3 1E3 1. .5 +.5 -.5 1.0 1.10 1:30 2020-01-01 2020-01-01T00:00:00Z 9007199254740993 18446744073709551616
  1e400 0x . = << 1_0.5 ._5 09.5 1.2.3 12e03 123e4567 500m 1Gi`.split(/\s+/);
const TAGGED = [
  '!!str 1',
  '!!int "1"',
  '!!float 1',
  '!!binary aGk=',
  '!own 1',
  '! 1',
  '!!bool "yes"',
  '"a"#c',
  '|\n  yes',
];
const numberLike = fc.string({ unit: fc.constantFrom(...'0011789+-._exobE'), minLength: 2, maxLength: 6 });

function sequence(texts: string[]) {
  return `${HEAD}v:\n${texts.map((text) => `- ${text}\n`).join('')}`;
}

const SAMPLES = [
  sequence([...SCALARS, ...TAGGED]),
  sequence(
    fc.sample(numberLike, { seed: 1, numRuns: 2000 }).filter((text) => !/^0b[-+]/.test(text.replaceAll('_', ''))),
  ),
  `${HEAD}v: {y: 1, 01: 2, 1.10: 3, 0x10: 4, __proto__: 5}\nw: 1\nw: 2\n`,
  `${HEAD}b: &b {p: 1, q: 1}\nc: &c {p: 3, r: 3}\nv: {p: 2, <<: *b}\nw: {<<: *b, p: 2}\nx: {<<: [*b, *c]}\nz: {'<<': *b}\n`,
  `${HEAD}a: &a 1\nb: &b [*a]\nc: &a 2\nd: *b\ne: *a\n`,
  `# only a comment\n---\n--- # empty\nnull\n---\n\ufeff${HEAD}...\n`,
  `apiVersion: batch/v1\nitems:\n# first\n- metadata: {name: a}\n\n- metadata:\n    name: b\n  v: |\n    - c\nkind: JobList\n`,
  'apiVersion: v1\nkind: List\nitems:\n  - &a {apiVersion: v1, kind: Secret, metadata: {name: a}}\n  - *a\n',
  'apiVersion: example.com/v1\nkind: AllowList\nmetadata: {name: a}\n',
  `${HEAD}v:\n  a: [b,\n  c d\n  e,\n]\n  f: "g\n  h\ni" # j\n  k:\n  - {\nl: 'm\nn'}\n  - o\n    p\n  q: |\n    r\nw: 1\n`,
];

describe.each(VERSIONS)('as kubectl %s reads it', (version) => {
  const bin = kubernetesBin(version);

  async function byKubectl(input: string) {
    const args = ['patch', '--local', '-f', '-', '--type=merge', '-p', '{}', '-o', 'json'];
    const { code, stdout, stderr } = await run(join(bin ?? '', 'kubectl'), args, { input });
    expect(code, stderr).toBe(0);
    return JSON.parse(`[${stdout.replace(/^}\n{/gm, '},{')}]`, (_, value) => (value === 0 ? 0 : value));
  }

  test.skipIf(!bin)('scalars, keys, merges, documents and Lists have the same values', async () => {
    const text = SAMPLES.join('---\n');
    expect(objectsOf(text)).toEqual(await byKubectl(text));
  });

  test.skipIf(!bin)('every text that we write is read back as that text', async () => {
    const generated = fc.sample(fc.string({ unit: 'binary' }), { seed: 2, numRuns: 300 });
    const texts = [...SCALARS, ...TAGGED, '', ' a', 'a: b', '\u0085\u2028\u007f\ufeff', ...generated];
    const v = Object.fromEntries(texts.map((text) => [text, text]));
    expect((await byKubectl(HEAD + blockText({ v })))[0].v).toEqual(v);
  });
});

const SAVED_AS: Record<string, (text: string) => string> = {
  CRLF: (text) => text.replaceAll('\n', '\r\n'),
  'CR alone': (text) => text.replaceAll('\n', '\r'),
  'a byte order mark': (text) => `\ufeff${text}`,
  'no last line feed': (text) => text.trimEnd(),
  'trailing spaces': (text) => text.replaceAll('\n', '  \n'),
  'blank lines': (text) => text.replaceAll('\n', '\n\n'),
  'indented as a whole': (text) => text.replace(/^/gm, '  '),
  'wider indentation': (text) =>
    text.replace(/^( +)(- )?/gm, (_, spaces, dash) => spaces + spaces + (dash ? '-   ' : '')),
  'markers and empty documents': (text) => `---\n# Source: a.yaml\n---\n${text}...\n---\n`,
};

test.each(Object.entries(SAVED_AS))('a file saved with %s reads as the clean one', (_, save) => {
  expect(objectsOf(save(JOB))).toEqual(objectsOf(JOB));
  expect(parseSettings(save(SETTINGS), 's.yaml').exempt.namespaces).toEqual(['ci-*']);
});

const TEXT = `# café 🙂\n${JOB}`;
const UTF16 = Buffer.from(`\ufeff${TEXT}`, 'utf16le');

test.each([
  ['UTF-8', Buffer.from(TEXT)],
  ['UTF-8 with a byte order mark', Buffer.from(`\ufeff${TEXT}`)],
  ['UTF-16, little-endian', UTF16],
  ['UTF-16, big-endian', Buffer.from(UTF16).swap16()],
])('%s gives the same text from a file, and from a stream of single bytes', async (_, bytes) => {
  expect(readTextFile(saved(bytes))).toBe(TEXT);
  const chunks = Readable.from(Array.from(bytes, (byte) => Buffer.of(byte)));
  expect((await chunks.pipe(decodingStream()).toArray()).join('')).toBe(TEXT);
});

test('U+FFFD is read where the file holds it, and never stands in for invalid bytes', () => {
  expect(readTextFile(saved('a: \ufffd'))).toBe('a: \ufffd');
  expect(() => readTextFile(saved(Buffer.from(TEXT, 'latin1')))).toThrow(/not UTF-8 text/);
  expect(() => readTextFile(saved(UTF16.subarray(0, -1)))).toThrow(/not UTF-8 text/);
});

test('JSON is read alone, in a row, with tabs, and between YAML documents', () => {
  const [job] = objectsOf(JOB);
  const json = JSON.stringify(job, null, '\t');
  for (const text of [
    json + json,
    `${json}\n---\n${JOB}`,
    `{"kind":"List","apiVersion":"v1","items":[${json},${json}]}`,
  ]) {
    expect(objectsOf(text)).toEqual([job, job]);
  }
});

test('each entry of a List knows its lines', () => {
  const lines = (text: string) =>
    documentsOf(text).flatMap(({ manifests }) =>
      manifests.map((each) => lineOf(each.source, each, ['metadata', 'name'])),
    );
  expect(lines(`\n---\n${SAMPLES[6]}`)).toEqual([6, 9]);
  expect(lines('{"kind":"JobList","apiVersion":"v1","items":[\n{"a":"}"},\n{\n"metadata":\n{"name":"b"}}]}')).toEqual([
    2, 5,
  ]);
});

const laughs = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]\n`).join('');

test.each([
  ['a tab', `${HEAD}spec:\n\ta: 1\n`, /^in.yaml:5: Tabs are not allowed/],
  ['a mistake in a later document', `${HEAD}---\n${HEAD}a: b: c\n`, /^in.yaml:8: Nested mappings/],
  ['a template', `${HEAD}a: {{ .Values.a }}\n`, /^in.yaml:4: .*template that was not rendered/],
  ['a no-break space', `a:\u00a0b\n${HEAD}`, /^in.yaml:1: .*no-break/],
  ['a Markdown fence', `\`\`\`yaml\n${HEAD}`, /^in.yaml:1: .*Markdown fence/],
  ['no kind', `${HEAD}---\n\napiVersion: v1\n`, /^in.yaml:6: this object has no kind/],
  [
    "Helm's pull lines",
    `Pulled: example.com/a:1.0.0\nDigest: sha256:00\n---\n${HEAD}`,
    /^in.yaml:1: .*"Pulled:".*Helm/,
  ],
  ['a bare list', '- a\n', /^in.yaml:1: expected a Kubernetes object, but this is a list/],
  ['text after the end marker', `${HEAD}...\n${HEAD}`, /^in.yaml:5: kubectl ignores what follows/],
  ['text after a separator', `${HEAD}--- a\n`, /^in.yaml:4: only a comment may follow/],
  ['UTF-16 with no mark', Buffer.from(HEAD, 'utf16le').toString(), /^in.yaml:1: .*save it as UTF-8/],
  ['an unknown alias', `${HEAD}a: *b\n`, /^in.yaml:4: \*b names no anchor/],
  ['infinity', `${HEAD}a: .inf\n`, /^in.yaml:4: .inf is a number/],
  ['broken JSON', '{"kind":"A","apiVersion":"v1"}\n{"a":1,\n"b" "secret"}', /^in.yaml:3: not valid JSON: (?!.*secret)/],
  ['a loop of aliases', `${HEAD}a: &a [*a]\n`, /^in.yaml:4: this alias lies inside/],
  ['aliases of aliases', `${HEAD}a0: &a0 x\n${laughs}`, /^in.yaml:\d+: aliases expand to too much/],
  [
    'aliases of a long text',
    `${HEAD}a: &a ${'x'.repeat(1e5)}\nb: [${Array(999).fill('*a')}]`,
    /^in.yaml:5: aliases expand/,
  ],
  ['deep YAML', `${HEAD}a: ${'['.repeat(1e6)}`, /^in.yaml:4: it is nested more than 200/],
  ['deep JSON', '{"a":'.repeat(1e6), /^in.yaml:1: it is nested more than 200/],
  [
    'depth by alias',
    `${HEAD}a: &a ${'['.repeat(150)}${']'.repeat(150)}\nb: ${'['.repeat(99)}*a${']'.repeat(99)}`,
    /:5: it is nested/,
  ],
  ['a long document', `${HEAD}a: ${'x'.repeat(5e6)}`, /^in.yaml:1: this document is over 4 MiB/],
  ['a long list', `${HEAD}a: [${'b,'.repeat(19e5)}]`, /^in.yaml:1: this document has over 500,000 tokens/],
  ['a million comments', HEAD + '#\n'.repeat(1e6), /^in.yaml:1: this document has over 500,000 tokens/],
])('%s is refused with its line and cause', (_, text, message) => {
  expect(() => documentsOf(text)).toThrow(message);
});

test('a List may be longer than a document', () => {
  const item = `- kind: A\n  apiVersion: v1\n  a: ${'x'.repeat(1e6)}\n`;
  expect(objectsOf(`apiVersion: v1\nitems:\n${item.repeat(5)}kind: List\n`)).toHaveLength(5);
  expect(() => objectsOf(`apiVersion: v1\nitems:\n${item.repeat(5)}- a: b: c\nkind: List\n`)).toThrow(/:18: Nested/);
});

test.each([
  ['defaultOs: linux\ndefaultOs: windows\n', /^s.yaml:2: "defaultOs" is repeated/],
  ['exempt:\n  namespaces:\n    - *-ci\n', /^s.yaml:3: \*-ci names no anchor; if it is text, quote it/],
  ['rules:\n  job-os-lable: warn\n', /^s.yaml:2: unknown key "rules.job-os-lable"/],
  ['exempt:\n  users:\n    - a\n    - 12\n', /^s.yaml:4: exempt.users.1 is 12; expected a name in quotes/],
  [`a: ${'['.repeat(1e5)}`, /^s.yaml:1: it is nested/],
])('bad settings are refused with their line and cause (%#)', (text, message) => {
  expect(() => parseSettings(text, 's.yaml')).toThrow(message);
});

function damaged(text: string) {
  const scrap = fc.constantFrom(
    '',
    ...'\n\t\r :-#&*!|>?%@`"\'{}[],\\\0',
    '\n---\n',
    '&a ',
    '*a',
    '<<: ',
    '\nitems:\n- ',
    '\n...\n',
  );
  const edits = fc.array(fc.tuple(fc.nat(text.length), fc.nat(4), scrap), { maxLength: 4 });
  return fc
    .tuple(edits, fc.option(fc.nat(text.length)))
    .map(([all, length]) =>
      all
        .reduce((now, [at, cut, put]) => now.slice(0, at) + put + now.slice(at + cut), text)
        .slice(0, length ?? undefined),
    );
}

test.each([
  ['manifests', [JOB, JSON.stringify(objectsOf(JOB)[0]), ...SAMPLES.slice(2)], documentsOf],
  ['settings', [SETTINGS], (text: string) => parseSettings(text, 'in.yaml')],
])('damaged and truncated %s are read, or refused with a line', (_, texts, read) => {
  const property = fc.property(fc.oneof(...texts.map(damaged)), (text) => {
    try {
      read(text);
    } catch (error) {
      expect((error as Error).message).toMatch(/^in\.yaml:[1-9]\d*: \S/);
    }
  });
  fc.assert(property, { seed: 3, numRuns: 3000 });
});
