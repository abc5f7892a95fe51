import { expect, test } from 'vitest';
import { BUILTIN_RULES } from '../../src/policy/builtin/index.ts';
import { compile } from '../../src/policy/compile.ts';
import { mutate, validate } from '../harness/engine.ts';
import { job, nodeGroup } from '../harness/objects.ts';

const objects = [
  { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'ml-1', labels: { team: 'ml', tier: 'dev' } } },
];
const findingUnder = async (...overrides: object[]) =>
  (await mutate(job('a', { metadata: { namespace: 'ml-1' } }), { objects, settings: { overrides } })).findings[0];

test.each([
  [{}, 'audit'],
  [{ rules: ['job-os-label'] }, 'audit'],
  [{ rules: ['job-status'] }, 'enforce'],
  [{ namespaces: ['shop', 'ml-*'] }, 'audit'],
  [{ namespaces: ['ml'] }, 'enforce'],
  [{ namespaceLabels: { team: 'ml', tier: 'dev' } }, 'audit'],
  [{ namespaceLabels: { team: 'ml', tier: 'prod' } }, 'enforce'],
  [{ users: ['j*'], groups: ['devs'] }, 'audit'],
  [{ users: ['j*'], groups: ['ops'] }, 'enforce'],
  [{ until: '2999-01-01' }, 'audit'],
  [{ until: '2001-01-01' }, 'enforce'],
])('under an audit override for %j the mode is %s', async (override, mode) => {
  expect((await findingUnder({ ...override, mode: 'audit' })).mode).toBe(mode);
});

test('the first override that fits counts, and the record names it', async () => {
  const finding = await findingUnder(
    { users: ['bob'], mode: 'off' },
    { mode: 'warn', reason: 'a trial' },
    { mode: 'audit' },
  );
  expect(finding).toMatchObject({ mode: 'warn', override: { index: 1, reason: 'a trial' } });
});

test('an override for namespaces never fits a cluster-scoped object', async () => {
  const settings = { overrides: [{ namespaces: ['*'], mode: 'off' }] };
  expect((await validate({ ...nodeGroup('a'), status: { ready: 1 } }, { settings })).outcome).toBe('denied');
});

test('an override ends as its date begins, in UTC', () => {
  const policies = compile({ overrides: [{ mode: 'audit', until: '2027-03-31' }] });
  const at = (time: string) => [
    policies.modeFor(BUILTIN_RULES[0], { request: { userInfo: {} }, now: Date.parse(time) }).mode,
    policies.expiredOverrides(Date.parse(time)).length,
  ];
  expect([at('2027-03-30T23:59:59Z'), at('2027-03-31T00:00:00Z')]).toEqual([
    ['audit', 0],
    ['enforce', 1],
  ]);
});

test('a rule that is on only for one team is registered', () => {
  const names = (overrides) =>
    compile({ overrides })
      .webhooks.filter(({ restoresOnly }) => !restoresOnly)
      .map(({ name }) => name);
  expect(names([])).not.toContain('pods.mutate.kube-usher.io');
  expect(names([{ rules: ['pod-os-label'], namespaces: ['ml-*'], mode: 'audit' }])).toContain(
    'pods.mutate.kube-usher.io',
  );
});
