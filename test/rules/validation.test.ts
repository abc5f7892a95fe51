import { expect, test } from 'vitest';
import { NODEGROUP_STATUSES } from '../fixtures/real-writes.ts';
import { IDLE_OPERATION, SCENE, VALIDATION_CASES } from '../fixtures/validation.ts';
import { validate } from '../harness/engine.ts';
import { job, nodeGroup, OPERATOR, operation, taskGroup } from '../harness/objects.ts';

const scene = { objects: [...SCENE, IDLE_OPERATION], settings: { rules: { 'job-status': 'enforce' } } };
const writeStatus = (object, status, before = undefined) =>
  validate(
    { ...object, status },
    { ...scene, request: { subResource: 'status', oldObject: { ...object, status: before } } },
  );

test.each(VALIDATION_CASES)('$rule: $severity: $message', async ({ rule, severity, message, object, status }) => {
  const { refusal, warnings } = await (status ? writeStatus(object, status) : validate(object, scene));
  const line = `${rule}: ${message}`;
  const denial = { code: 403, reason: 'Forbidden', message: line };
  expect({ refusal, warnings }).toEqual(severity === 'deny' ? { refusal: denial, warnings: [] } : { warnings: [line] });
});

test.each(Object.entries(NODEGROUP_STATUSES))('every real status of a %s group is admitted', async (type, statuses) => {
  for (const status of statuses) expect((await writeStatus(nodeGroup('a', type), status)).refusal).toBeUndefined();
});

test('unknown fields, the alpha name of a cloud group and the largest count are fine', async () => {
  expect((await writeStatus(nodeGroup('a', 'Cloud'), { future: [1], max: 2 ** 31 - 1 })).findings).toEqual([]);
});

test('min may exceed max when the spec has them inverted', async () => {
  const inverted = nodeGroup('a', 'CloudEphemeral', { minPerZone: 4, maxPerZone: 2 });
  expect((await writeStatus(inverted, { min: 4, max: 2 })).findings).toEqual([]);
});

test('a denial lists every finding', async () => {
  const { refusal } = await writeStatus(nodeGroup('a'), { standby: -1, ready: 2, kubernetesVersion: 'x' });
  expect(refusal?.message.split('\n').map((line) => line.split(' ')[1])).toEqual([
    'status.standby',
    'status.kubernetesVersion',
    'status.ready',
  ]);
});

test('job-status is off by default', async () => {
  const status = { conditions: [{ type: 'A' }, { type: 'A' }] };
  expect(
    (await validate({ ...job('a'), status }, { request: { subResource: 'status', oldObject: job('a') } })).findings,
  ).toEqual([]);
});

test('a workflow may select by the labels that the operator gives', async () => {
  const matchExpressions = [
    { key: `${OPERATOR}/order`, operator: 'In', values: ['01'] },
    { key: 'team', operator: 'In', values: ['a'] },
  ];
  const workflow = [{ metadata: { name: 'one' }, spec: { selector: { matchExpressions } } }];
  expect((await validate(operation('op', { custom: { workflow } }, { team: 'a' }))).findings).toEqual([]);
});

test('with no nodes known, no role key is called missing', async () => {
  const spec = { nodeSelector: { matchLabels: { 'node-role.kubernetes.io/master': '' } } };
  expect((await validate(taskGroup('a', { spec }))).warnings).toEqual([]);
});

test('a Job may complete in the second that it starts, and have a condition that does not hold', async () => {
  const time = '2024-05-15T15:01:15Z';
  const conditions = [
    { type: 'Complete', status: 'True' },
    { type: 'Failed', status: 'False' },
  ];
  expect((await writeStatus(job('a'), { startTime: time, completionTime: time, conditions })).findings).toEqual([]);
});
