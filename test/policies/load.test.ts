// Reading policy files: what is refused, and where the mistake is said to be.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadPolicySet } from '../../src/policy/load.ts';
import { policyRules } from '../../src/policy/vap/rules.ts';
import { ROOT } from '../harness/paths.ts';
import { binding, fileOf, policy, resourceRule } from './manifests.ts';
import { REFUSED_BY_BOTH, UNSUPPORTED } from './refusals.ts';

const EXAMPLE = readFileSync(join(ROOT, 'examples/backups/policy.yaml'), 'utf8');
const load = (text: string) => policyRules([{ name: 'p.yaml', text }]);
const hashOf = async (text: string) => (await loadPolicySet({ policies: [{ name: 'p.yaml', text }] })).hash;

test.each([...REFUSED_BY_BOTH, ...UNSUPPORTED])('refuses with a place and a cause: %s', (cause, object) => {
  expect(() => policyRules([fileOf(object)])).toThrow(/^policies\.yaml:\d+: /);
  expect(() => policyRules([fileOf(object)])).toThrow(cause);
});

test.each([
  [
    '[UPDATE]',
    '[DELETE]',
    'p.yaml:11: spec.matchConstraints.resourceRules[0].operations[0] is "DELETE"; DELETE and CONNECT are not supported',
  ],
  [
    '<= size(',
    '<= sise(',
    'p.yaml:17: spec.validations[0].expression: the function sise() is unknown or not supported',
  ],
  [
    '[variables.copied, ',
    '[\n\n        variables.copy, ',
    "p.yaml:21: spec.validations[0].messageExpression: undefined field 'copy'",
  ],
  ['policyName: backup-status', 'policyName: backups', 'p.yaml:28: no policy among the files is named backups'],
  ['  variables:', '\tvariables:', 'p.yaml:13: '],
  ['Binding\n', '\n', 'p.yaml:28: unknown key spec.policyName'],
])('names the line of %s written as %j', (right, wrong, message) => {
  expect(() => load(EXAMPLE.replace(right, wrong))).toThrow(message);
});

test('refuses what is wrong only among several objects', () => {
  const version = (name: string, ...apiVersions: string[]) =>
    policy(name, ['true'], { matchConstraints: { resourceRules: [resourceRule(['widgets'], { apiVersions })] } });
  const withParams = policy('p', ['true'], { paramKind: { apiVersion: 'v1', kind: 'ConfigMap' } });
  const paramRef = { name: 'limits', parameterNotFoundAction: 'Allow' };
  expect(() => load(`${EXAMPLE}---\n${EXAMPLE}`)).toThrow(
    'p.yaml:35: ValidatingAdmissionPolicy backup-status is already defined at p.yaml:2',
  );
  expect(() => load(fileOf(withParams, binding('p', { paramRef })).text)).toThrow(
    'params are not read from the cluster',
  );
  expect(() => load(fileOf(version('a', 'v1'), version('b', 'v2')).text)).toThrow('a names widgets.acme.example in v1');
  expect(load(fileOf(version('a', 'v1'), version('b', 'v2', 'v1'), version('c', '*')).text)).toHaveLength(3);
  expect(() => load('# nothing yet\n')).toThrow('p.yaml:1: the file is empty');
});

test.each([
  `${'('.repeat(5000)}true${')'.repeat(5000)}`,
  `${'!'.repeat(50_000)}true`,
  `1${' + 1'.repeat(20_000)} > 0`,
  `'${'a'.repeat(200_000)}' == ''`,
])('refuses an expression that is too deep or too long: %#', (expression) => {
  expect(() => policyRules([fileOf(policy('p', [expression]))])).toThrow(
    /^policies\.yaml:\d+: spec.validations\[0\].expression: /,
  );
});

test('the hash follows what a policy and its binding mean, not how the file is written', async () => {
  const hash = await hashOf(EXAMPLE);
  expect(await hashOf(`---\n# A comment.\n${EXAMPLE}---\n`.replaceAll('\n', '\r\n'))).toBe(hash);
  const others = [
    await hashOf(EXAMPLE.replace('[Deny]', '[Warn]')),
    await hashOf(EXAMPLE.replace('<=', '<')),
    (await loadPolicySet({ policies: [] })).hash,
  ];
  expect(new Set([hash, ...others]).size).toBe(4);
});
