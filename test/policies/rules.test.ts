// What policies gain from the engine: the ratchet, modes and records, and limits on cost.

import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { activationOf } from '../../src/policy/cel/activation.ts';
import { newAllowance } from '../../src/policy/cel/budget.ts';
import { compileExpression, run } from '../../src/policy/cel/program.ts';
import { declarationsFor } from '../../src/policy/vap/inputs.ts';
import { COSTLY } from './costly.ts';
import { judge } from './engine.ts';
import { binding, policy, widget } from './manifests.ts';

const enforced = (validation: string | object, spec?: object) => [policy('p', [validation], spec), binding('p')];

describe('the ratchet', () => {
  async function admits(manifests: object[], before: object, after: object, metadata = {}) {
    const request = {
      oldObject: widget('w', { status: before }),
      subResource: 'status',
      userInfo: { username: 'bob' },
    };
    const { refusal, findings } = await judge(manifests, widget('w', { status: after }, metadata), { request });
    expect(findings.map(({ outcome }) => outcome)).toEqual(refusal ? ['denied'] : []);
    return !refusal;
  }

  // Each row: an expression, a stored status that fails it, a change that is excused, and changes that are not.
  test.each([
    ['$.a <= 5', { a: 9 }, { b: 1 }, [{ a: 10 }, { a: 8 }, { a: 'text' }, { a: undefined }]],
    ['$.a <= 5 && $.b <= 5', { a: 9, b: 1 }, { c: 1 }, [{ b: 9 }]],
    ['!($.a > 5 || $.b > 5)', { a: 9, b: 1 }, { c: 1 }, [{ b: 9 }]],
    ['$.missing <= 5', {}, { b: 1 }, [{ missing: 9 }, { missing: null }]],
    [
      '$.list.all(x, x.n < 5)',
      { list: [{ n: 9 }] },
      { b: 1 },
      [{ list: [{ n: 9 }, { n: 9 }] }, { list: [{ n: 9, m: 1 }] }],
    ],
    [
      '$.map.all(k, $.map[k].n < 5)',
      { map: { a: { n: 9 }, b: { n: 1 } } },
      { map: { b: { n: 1, m: 1 }, a: { n: 9 } } },
      [{ map: { a: { n: 9 }, b: { n: 9 } } }, { map: { a: { n: 9 }, b: { n: 1 }, c: { n: 9 } } }],
    ],
    ['size($.map) < 2', { map: { a: 1, b: 1 } }, { map: { a: 2, b: 1 } }, [{ map: { a: 1, b: 1, c: 1 } }]],
    ["[$.?map.orValue({})] == [{'a': 1}]", { map: { a: 2 } }, { b: 1 }, [{ map: { a: 3 } }, { map: { a: 2, b: 1 } }]],
    ["'%s'.format([{'m': $.map}]) == ''", { map: { a: 2 } }, { b: 1 }, [{ map: { a: 3 } }]],
    ['[$.map].all(m, m.a < 5)', { map: { a: 9 } }, { map: { a: 9, b: 1 } }, [{ map: { a: 10 } }]],
    ["has($.a) || 'b' in $.map", { map: {} }, { map: { c: 1 } }, [{ map: 'text' }]],
    ['!has($.old) && !has($.older)', { old: 1 }, { old: 2 }, [{ older: 1 }]],
  ])('%s', async (expression, stored, unrelated, related) => {
    const manifests = enforced(expression.replaceAll('$.', 'object.status.'));
    expect(await admits(manifests, stored, { ...stored, ...unrelated })).toBe(true);
    for (const change of related)
      expect([change, await admits(manifests, stored, { ...stored, ...change })]).toEqual([change, false]);
  });

  const condition = (expression: string) => ({ matchConditions: [{ name: 'c', expression }] });
  const small = 'object.status.a <= 5';

  test.each([
    ['reads oldObject', enforced('oldObject.status.a <= 5')],
    [
      'reads oldObject through a variable',
      enforced(`variables.old <= 5 || ${small}`, { variables: [{ name: 'old', expression: 'oldObject.status.a' }] }),
    ],
    ['reads the requester', enforced(`request.userInfo.username == 'admin' || ${small}`)],
    ['reads the whole request', enforced(`dyn(request).userInfo.username == 'admin' || ${small}`)],
    ['reads the operation', enforced(`request.operation == 'CREATE' || ${small}`)],
    ['reads nothing of the object', enforced('false')],
    ['applies to some requesters only', enforced(small, condition("request.userInfo.username == 'bob'"))],
    ['applies only from this write on, by a condition', enforced(small, condition('has(object.status.b)'))],
    [
      'applies only from this write on, by a label',
      [policy('p', [small]), binding('p', { matchResources: { objectSelector: { matchLabels: { tier: 'gold' } } } })],
    ],
  ])('excuses no validation that %s', async (_, manifests) => {
    expect(await admits(manifests, { a: 9 }, { a: 9, b: 1 }, { labels: { tier: 'gold' } })).toBe(false);
  });

  test('sees through variables, and past what only the message reads', async () => {
    const validation = { expression: 'variables.status.a <= 5', messageExpression: 'string(oldObject.status.a)' };
    const manifests = enforced(validation, {
      variables: [{ name: 'status', expression: 'object.status' }],
      ...condition("request.operation == 'UPDATE'"),
    });
    expect([await admits(manifests, { a: 9 }, { a: 9, b: 1 }), await admits(manifests, { a: 9 }, { a: 10 })]).toEqual([
      true,
      false,
    ]);
  });

  test('excuses a write exactly if each failing validation reads only unchanged fields', async () => {
    const manifests = [
      policy('p', ['object.status.a <= object.status.b && object.status.c < 2', 'object.status.d < 2']),
      binding('p'),
    ];
    const status = fc.record({ a: fc.nat(2), b: fc.nat(2), c: fc.nat(2), d: fc.nat(2) });
    for (const [before, change] of fc.sample(
      fc.tuple(status, fc.dictionary(fc.constantFrom(...'abcde'), fc.nat(2), { maxKeys: 2 })),
      { seed: 1, numRuns: 150 },
    )) {
      const after = { ...before, ...change };
      const same = (fields: string) => [...fields].every((field) => before[field] === after[field]);
      const expected = ((after.a <= after.b && after.c < 2) || same('abc')) && (after.d < 2 || same('d'));
      const { refusal } = await judge(manifests, widget('w', { status: after }), {
        request: { oldObject: widget('w', { status: before }) },
      });
      expect([before, after, !refusal]).toEqual([before, after, expected]);
    }
  });
});

describe('modes', () => {
  const bound = (...validationActions: string[]) =>
    binding('p', { validationActions }, validationActions.join('-').toLowerCase());
  const override = { overrides: [{ rules: ['p'], namespaces: ['default'], mode: 'warn' }] };

  test.each([
    ['no binding', [], {}, ['audit']],
    ['Audit', [bound('Audit')], {}, ['audit']],
    ['Warn and Audit', [bound('Warn', 'Audit')], {}, ['warn']],
    ['two bindings', [bound('Audit'), bound('Deny')], {}, ['enforce']],
    ['the settings, before a binding', [bound('Deny')], { rules: { p: 'audit' } }, ['audit']],
    ['the settings, with no binding', [], { rules: { p: 'enforce' } }, ['enforce']],
    ['an override', [bound('Deny')], override, ['warn']],
    ['off', [bound('Deny')], { rules: { p: 'off' } }, []],
  ])('by %s', async (_, bindings, settings, modes) => {
    const { findings } = await judge([policy('p', ['false']), ...bindings], widget('w'), { settings });
    expect(findings.map(({ mode }) => mode)).toEqual(modes);
  });

  test('a namespace that is not known is an error, not a namespace without labels', async () => {
    const selecting = binding('p', { matchResources: { namespaceSelector: { matchLabels: { tier: 'prod' } } } });
    const scene = { facts: { namespace: async () => undefined }, failClosed: true };
    expect((await judge([policy('p', ['false']), selecting], widget('w'), scene)).refusal?.code).toBe(503);
  });
});

test.each([
  [
    { expression: "object.spec.key == ''", message: 'no keys', messageExpression: "'found ' + object.spec.key" },
    "no keys; failed expression: object.spec.key == ''; read spec.key",
  ],
  [{ expression: "{'a': true}[object.spec.key]" }, "error in expression: {'a': true}[object.spec.key]; read spec.key"],
  [
    { expression: 'object.spec[object.spec.key] == 1' },
    'error in expression: object.spec[object.spec.key] == 1; read spec.key',
  ],
])('the writer sees a value that the record does not keep: %j', async (validation, recorded) => {
  const { refusal, reasons } = await judge(enforced(validation), widget('w', { spec: { key: 'hunter2' } }));
  expect([refusal?.message.includes('hunter2'), reasons]).toEqual([true, [recorded]]);
});

describe('an expression is stopped at its budget', () => {
  test.each(COSTLY)('$title', ({ expression, object }) => {
    const { evaluate } = compileExpression(`(${expression}) || true`, { names: declarationsFor(false) });
    expect(run(evaluate, activationOf({ object } as never, newAllowance())).stopped).toBe(true);
  });

  test('and failurePolicy decides, even for a stored object', async () => {
    const { expression, object } = COSTLY[0];
    const request = { oldObject: widget('w', object) };
    const [failing, ignoring] = await Promise.all(
      ['Fail', 'Ignore'].map((failurePolicy) =>
        judge(enforced(expression, { failurePolicy }), widget('w', object), { request }),
      ),
    );
    expect([failing.refusal?.message, ignoring.refusal]).toEqual([
      expect.stringMatching(/actual cost limit exceeded$/),
      undefined,
    ]);
  });

  test('and so is a request that is slow for many policies, which is then refused', async () => {
    const slow = Array.from({ length: 30 }, (_, index) =>
      policy(`slow-${index}`, ["object.s.replace('a', object.s) != ''"], { failurePolicy: 'Ignore' }),
    );
    const { refusal } = await judge([...slow, ...enforced('true')], widget('w', { s: 'a'.repeat(10_000) }));
    expect(refusal?.message).toBe(
      "p: expression 'true' resulted in error: operation cancelled: actual cost limit exceeded",
    );
  });

  test('as it is when a value is nested too deeply for the stack', () => {
    const deep = () => JSON.parse(`${'['.repeat(50_000)}${']'.repeat(50_000)}`);
    const { evaluate } = compileExpression('object.a != object.b', { names: declarationsFor(false) });
    expect(run(evaluate, activationOf({ object: { a: deep(), b: deep() } }, newAllowance())).stopped).toBe(true);
  });
});
