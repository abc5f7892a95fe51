import { expect, test } from 'vitest';
import { compile } from '../../src/policy/compile.ts';
import { parseSettings } from '../../src/policy/parse-settings.ts';

const parse = (text: string) => compile(parseSettings(text, 'usher.yaml'));

test.each([
  [
    'defaultOs: linux\ndefaultOS: windows',
    'usher.yaml:2: unknown key "defaultOS"; expected one of defaultOs, rules, exempt, owners',
  ],
  [
    'rules:\n  job-status: warn\n  job-os: audit',
    'usher.yaml:3: unknown key "rules.job-os"; expected one of job-os-label, ',
  ],
  [
    '# note\nrules:\n  job-os-label: on',
    'usher.yaml:3: rules.job-os-label is "on"; expected enforce, warn, audit or off',
  ],
  ['exempt:\n  users: jane', 'usher.yaml:2: exempt.users is "jane"; expected a list'],
  [
    'exempt:\n  namespaces:\n    - a\n    - b, c',
    'usher.yaml:4: exempt.namespaces.1 is "b, c"; expected one namespace name',
  ],
  ['owners:\n  kinds: [cronjobs.batch]', 'usher.yaml:2: owners.kinds.0 is "cronjobs.batch"; expected Kind.group'],
  ['owners:\n  kinds: [Secret]', 'a Secret cannot be an owner'],
  ['owners:\n  kinds: [SECRET]', 'a Secret cannot be an owner'],
  [
    'owners:\n  children:\n    - {apiVersion: v1, kind: Other, resource: secrets}',
    'usher.yaml:3: owners.children.0 is an object; a Secret cannot',
  ],
  [
    'overrides:\n  - rules: [job-os]\n    mode: audit',
    'usher.yaml:2: overrides.0.rules.0 is "job-os"; expected one of job-os-label',
  ],
  [
    'overrides:\n  - namespace: [a]\n    mode: audit',
    'usher.yaml:2: unknown key "overrides.0.namespace"; expected one of rules, namespaces',
  ],
  ['overrides:\n  - namespaces: []\n    mode: audit', 'expected at least one entry'],
  [
    'overrides:\n  - until: 31.03.2027\n    mode: audit',
    'usher.yaml:2: overrides.0.until is "31.03.2027"; expected a date',
  ],
  ['overrides:\n  - until: 2027-02-30\n    mode: audit', 'expected a date'],
  ['overrides:\n  - users: [jane]', 'overrides.0.mode is absent; expected enforce'],
  ['defaultOs: linux\ndefaultOs: windows', 'usher.yaml:2: '],
  ['defaultOs: linux\n---\nrules: {}', 'usher.yaml:2: a second document'],
  ['- a', 'usher.yaml:1: the file: expected a map'],
])('%j is refused with the key and the line', (text, message) => {
  expect(() => parse(text)).toThrow(message);
});

test('the hash follows the values, not their spelling', () => {
  for (const text of [
    '',
    '# nothing\n',
    '---\n',
    'rules:\nexempt:\n  users:\n',
    'defaultOs: linux\r\nrules: {job-status: false}',
  ]) {
    expect(parse(text).hash).toBe(parse('{}').hash);
  }
  expect(parse('rules: {job-os-label: off}').hash).not.toBe(parse('{}').hash);
});
