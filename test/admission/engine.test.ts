import { describe, expect, test } from 'vitest';
import { LookupError } from '../../src/kube/cluster-state.ts';
import { BUILTIN_RULES } from '../../src/policy/builtin/index.ts';
import { mutate, update, validate } from '../harness/engine.ts';
import { job, nodeGroup, OPERATOR, OS, taskGroup } from '../harness/objects.ts';

const OS_PATH = '/spec/template/spec/nodeSelector/kubernetes.io~1os';
const withStatus = (status?: object, group: object = nodeGroup('a')) => ({ ...nodeGroup('a'), ...group, status });
const writeStatus = (before, after, scene = {}) =>
  validate(withStatus(after), { ...scene, request: { subResource: 'status', oldObject: withStatus(before) } });

describe('modes', () => {
  test.each([
    ['enforce', 'mutated', true, []],
    ['warn', 'would-mutate', false, [`job-os-label: would add ${OS}: no OS chosen; 1.34.3 uses ${OS}`]],
    ['audit', 'would-mutate', false, []],
    ['off', undefined, false, []],
  ])('a mutating rule in %s', async (mode, outcome, patches, warnings) => {
    const result = await mutate(job('a'), { settings: { rules: { 'job-os-label': mode } } });
    expect([result.outcome, result.patch.length > 0, result.changes.length > 0, result.warnings]).toEqual([
      outcome,
      patches,
      patches,
      warnings,
    ]);
    if (outcome === 'would-mutate')
      expect(result.findings[0].proposed).toEqual([{ rule: 'job-os-label', path: OS_PATH, after: 'linux' }]);
  });

  test.each([
    ['enforce', 'denied', 403, 1],
    ['warn', 'would-deny', undefined, 2],
    ['audit', 'would-deny', undefined, 0],
    ['off', undefined, undefined, 0],
  ])('a validating rule in %s', async (mode, outcome, code, warnings) => {
    const result = await writeStatus(
      {},
      { ready: 1, upToDate: 1 },
      { settings: { rules: { 'nodegroup-status': mode } } },
    );
    expect([result.outcome, result.refusal?.code, result.warnings.length]).toEqual([outcome, code, warnings]);
  });
});

describe('markers', () => {
  const manual = { manualSelector: true, selector: { matchLabels: { b: '1', a: '2' } } };

  test('name the rules and the paths, sorted', async () => {
    expect((await mutate(job('a', { spec: manual }))).object.metadata.annotations).toEqual({
      'kube-usher.io/added': `/spec/template/metadata/labels/a,/spec/template/metadata/labels/b,${OS_PATH}`,
      'kube-usher.io/mutated-by': 'job-os-label,job-selector-labels',
    });
  });

  test('that were copied skip no rule, and are corrected', async () => {
    const annotations = {
      'kube-usher.io/mutated-by': 'job-os-label,x',
      'kube-usher.io/added': `${OS_PATH},/spec/template`,
    };
    expect((await mutate(job('a', { metadata: { annotations } }))).object).toEqual((await mutate(job('a'))).object);
  });

  test("keep the first call's paths when another webhook causes a second call", async () => {
    const { object } = await mutate(job('a'));
    const again = await mutate({ ...object, spec: { ...object.spec, ...manual } });
    expect(again.object).toEqual((await mutate(job('a', { spec: manual }))).object);
  });

  test("never take the annotations past the API server's limit", async () => {
    const sized = (bytes: number) => mutate(job('a', { metadata: { annotations: { a: 'é'.repeat(bytes / 2) } } }));
    expect(await sized(262_100)).toMatchObject({ outcome: 'skipped', patch: [], changes: [] });
    expect((await sized(262_000)).outcome).toBe('mutated');
  });
});

describe('exemptions', () => {
  const settings = { exempt: { namespaces: ['ci-*', '*-a-*-z', 'exact'], users: ['system:serviceaccount:velero:*'] } };
  const request = { userInfo: { username: 'system:serviceaccount:velero:restore' } };

  test.each([
    ['ci-', true],
    ['ci-7', true],
    ['x-a-y-z', true],
    ['exact', true],
    ['my-ci-7', false],
    ['x-a-z', false],
    ['exactly', false],
  ])('namespace %s: %s', async (namespace, exempt) => {
    expect((await mutate(job('a', { metadata: { namespace } }), { settings })).outcome).toBe(
      exempt ? 'skipped' : 'mutated',
    );
  });

  test('record their reason, and a status write only when it would have been stopped', async () => {
    const reasons = ['the user is exempt by "system:serviceaccount:velero:*"'];
    const write = (status) =>
      validate(withStatus(status), {
        settings,
        request: { ...request, subResource: 'status', oldObject: withStatus() },
      });
    expect(await validate(taskGroup('a'), { settings, request })).toMatchObject({
      outcome: 'skipped',
      reasons: [...reasons, ...reasons],
    });
    expect(await write({ ready: 1 })).toMatchObject({ outcome: 'skipped', refusal: undefined, reasons });
    expect((await write({ nodes: 1 })).outcome).toBeUndefined();
  });
});

describe('the ratchet', () => {
  const bad = (type: string) => ({ type, status: 'Banana' });
  test.each([
    ['an old finding', { ready: 5, upToDate: 9 }, { ready: 5, upToDate: 9, error: 'x' }, undefined],
    ['an old finding with a new value', { ready: 5 }, { ready: 6 }, 'denied'],
    [
      'an old finding that moved in its list',
      { conditions: [bad('A')] },
      { conditions: [{ type: 'B' }, bad('A')] },
      undefined,
    ],
    ['a second finding like the old one', { conditions: [bad('A')] }, { conditions: [bad('A'), bad('B')] }, 'denied'],
    ['another value of the same wrong type', { error: { a: 1 } }, { error: { a: 2 } }, 'denied'],
  ])('on %s', async (_, before, after, outcome) => {
    expect((await writeStatus(before, after)).outcome).toBe(outcome);
  });

  test.each([
    [1, 9, 'denied'],
    [6, 9000, 'denied'],
    [6, 6, undefined],
  ])('compares values, not messages: replicas from %i to %i', async (from, to, outcome) => {
    const field = ['spec', 'replicas'];
    const atMostFive = ({ spec }) => (spec.replicas > 5 ? [{ field, severity: 'deny', message: 'too many' }] : []);
    const rules = [{ ...BUILTIN_RULES.find(({ id }) => id === 'nodegroup-status'), validate: atMostFive }];
    const sized = (replicas: number) => ({ ...nodeGroup('a'), spec: { replicas } });
    expect((await validate(sized(to), { rules, request: { oldObject: sized(from) } })).outcome).toBe(outcome);
  });

  test('lets a spec change under a status that no longer fits it', async () => {
    const status = { min: 1, max: 2 };
    const changed = withStatus(status, nodeGroup('a', 'Static'));
    expect((await validate(changed, { request: { oldObject: withStatus(status) } })).findings).toEqual([]);
  });
});

test('an object that is being deleted is never denied, and causes no look-up', async () => {
  const metadata = { deletionTimestamp: '2024-01-01T00:00:00Z' };
  const group = taskGroup('a', { owner: 'up', metadata, spec: { nodeFilter: 'typo' } });
  const facts = { owner: () => expect.unreachable() };
  expect((await validate(group, { facts, request: { oldObject: taskGroup('a', { metadata }) } })).findings).toEqual([]);
});

test('at most 100 findings a rule are spelt out, and a warning is cut at 120 characters', async () => {
  const conditions = Array.from({ length: 150 }, () => ({ status: 'x'.repeat(100) }));
  expect((await writeStatus({}, { conditions })).refusal?.message.split('\n').slice(100)).toEqual([
    'nodegroup-status: and 50 more findings',
  ]);
  const { warnings } = await writeStatus({}, { conditions }, { settings: { rules: { 'nodegroup-status': 'warn' } } });
  expect(warnings[0]).toHaveLength(120);
});

test('a warning spells out a control character, which would make the API server drop it', async () => {
  const { warnings } = await mutate(job('a', { metadata: { annotations: { 'kube-usher.io/os': 'a\u007fb\u0085c' } } }));
  expect(warnings).toEqual([expect.stringContaining('"a\\u007fb\\u0085c"')]);
});

test('a rule that needs over 1,000 edits adds nothing, and says so', async () => {
  const matchLabels = Object.fromEntries(Array.from({ length: 1001 }, (_, index) => [`k${index}`, 'v']));
  const { changes, warnings } = await mutate(job('a', { spec: { manualSelector: true, selector: { matchLabels } } }));
  expect([changes.length, warnings]).toEqual([1, ['job-selector-labels: nothing added: it needs over 1000 edits']]);
});

describe('a rule that fails', () => {
  const path = ['metadata', 'name'];
  const withRule = (run, writes = []) => [
    { ...BUILTIN_RULES[0], id: 'job-selector-labels', match: BUILTIN_RULES[2].match, writes, mutate: run },
    BUILTIN_RULES[0],
  ];
  const throwing = withRule(() => {
    throw new Error('secret');
  });

  test.each([
    ['throws', throwing],
    ['writes outside its paths', withRule(() => ({ edits: [{ path: ['spec', 'suspend'], value: true }] }))],
    ["overwrites the user's value", withRule(() => ({ edits: [{ path, value: 'b' }] }), [path])],
  ])('because it %s adds nothing, and the others still do', async (_, rules) => {
    const result = await mutate(job('a'), { rules });
    expect(result).toMatchObject({ outcome: 'error', refusal: undefined, object: (await mutate(job('a'))).object });
    expect(JSON.stringify([result.findings, result.warnings])).not.toContain('secret');
  });

  const fromOperator = { labels: { [`${OPERATOR}/uid`]: 'x' } };
  test.each([
    ['a Job', job('a'), undefined, 500],
    ['a Job in kube-system', job('a', { metadata: { namespace: 'kube-system' } }), undefined, undefined],
    ["the operator's group", taskGroup('a', { metadata: fromOperator }), undefined, 500],
    ['any other group', taskGroup('a'), 500, 500],
  ])('admits or refuses %s as its registration says', async (_, object, open, closed) => {
    const codes = [false, true].map(
      async (failClosed) => (await mutate(object, { rules: throwing, failClosed })).refusal?.code,
    );
    expect(await Promise.all(codes)).toEqual([open, closed]);
  });

  test('refuses nothing while it is only audited', async () => {
    const scene = { rules: throwing, settings: { rules: { 'job-selector-labels': 'audit' } } };
    expect(await mutate(taskGroup('a'), scene)).toMatchObject({ outcome: 'error', refusal: undefined, warnings: [] });
  });

  test('refuses no update of an exempt user, or of an object that is being deleted', async () => {
    const rules = [{ ...BUILTIN_RULES[0], restore: throwing[0].mutate }];
    const { object } = await mutate(job('a'));
    const deleting = { ...object, metadata: { ...object.metadata, deletionTimestamp: '2024-01-01T00:00:00Z' } };
    const codeOf = async (stored, settings = {}) =>
      (await update(stored, stored, { rules, settings, failClosed: true })).refusal?.code;
    expect([
      await codeOf(object),
      await codeOf(deleting),
      await codeOf(object, { exempt: { users: ['jane'] } }),
    ]).toEqual([500, undefined, undefined]);
  });

  const facts = { owner: () => Promise.reject(new LookupError('no answer')) };
  test('for want of an answer admits with a warning, or refuses with an error to retry on', async () => {
    const owned = job('a', { metadata: { annotations: { 'kube-usher.io/owner': 'CronJob/a' } } });
    expect(await mutate(owned, { facts })).toMatchObject({
      refusal: undefined,
      warnings: ['owner-reference: no answer'],
      changes: [{ path: OS_PATH }],
    });
    expect((await mutate(taskGroup('a', { owner: 'up' }), { facts })).refusal).toMatchObject({
      code: 503,
      message: expect.stringMatching(/try again$/),
    });
  });

  test('for want of an Operation still validates the rest', async () => {
    expect((await validate(taskGroup('a', { owner: 'up' }), { facts })).refusal?.code).toBe(403);
  });
});
