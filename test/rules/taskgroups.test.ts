import { describe, expect, test } from 'vitest';
import { operatorGroups } from '../fixtures/real-writes.ts';
import { mutate, storedOperation, validate } from '../harness/engine.ts';
import { BETA_OS, node, OPERATOR, OS, taskGroup } from '../harness/objects.ts';

const ROLE = 'node-role.kubernetes.io';
const [STEP, ORDER, UID, GROUP] = [
  `${OPERATOR}/taskgroup`,
  `${OPERATOR}/order`,
  `${OPERATOR}/uid`,
  'kube-usher.io/group',
];
const up = storedOperation('up');
const objects = [up, storedOperation('renew', { renewCertificates: {}, upgrade: {} })];
const { [UID]: _, ...strayBase } = up.metadata.labels;

async function placesOf(group) {
  const { metadata, spec } = (await mutate(group, { objects })).object;
  return [metadata.labels, spec.selector?.matchLabels, spec.template.metadata?.labels];
}

describe('labels', () => {
  test.each([
    ['in the plan', 'up-02-upgrade-w', 'up', { ...up.metadata.labels, [STEP]: 'upgrade-w', [ORDER]: '02' }],
    [
      'named like a step',
      'up-03-verify',
      'up',
      { ...strayBase, [STEP]: 'verify', [ORDER]: '03', [GROUP]: 'up-03-verify' },
    ],
    ['outside the plan', 'extra', 'up', { ...strayBase, [STEP]: 'extra', [GROUP]: 'extra' }],
    ['with no Operation', 'solo', '', { [STEP]: 'solo', [GROUP]: 'solo' }],
  ])('of a group %s', async (_, name, owner, labels) => {
    expect(await placesOf(taskGroup(name, { owner }))).toEqual([labels, labels, labels]);
  });

  test('of a selector go to the template only', async () => {
    expect(await placesOf(taskGroup('a', { spec: { selector: { matchLabels: { app: 'a' } } } }))).toEqual([
      undefined,
      { app: 'a' },
      { app: 'a' },
    ]);
  });

  test("take the user's value for a key of the set, and leave the user's other labels where they are", async () => {
    const [labels, selector, template] = await placesOf(
      taskGroup('a', { metadata: { labels: { [STEP]: 'mine', note: 'x' } } }),
    );
    const set = { [STEP]: 'mine', [GROUP]: 'a' };
    expect([labels, selector, template]).toEqual([{ ...set, note: 'x' }, set, set]);
  });

  test('keep selector and template in agreement where the user gave two values', async () => {
    const template = { metadata: { labels: { [STEP]: 'theirs' } } };
    const places = await placesOf(taskGroup('a', { metadata: { labels: { [STEP]: 'mine' } }, spec: { template } }));
    expect(places.map((labels) => labels[STEP])).toEqual(['mine', 'theirs', 'theirs']);
  });

  test('never carry a malformed value into the metadata', async () => {
    const [labels] = await placesOf(
      taskGroup('a', { spec: { template: { metadata: { labels: { [STEP]: 'not valid!' } } } } }),
    );
    expect(labels).toEqual({ [GROUP]: 'a' });
  });

  test('cut a long name, and tell two of them apart', async () => {
    const [[one], [other]] = await Promise.all(['a', 'b'].map((end) => placesOf(taskGroup(`${'x'.repeat(80)}${end}`))));
    expect(one[GROUP]).toMatch(/^x{54}-[0-9a-f]{8}$/);
    expect(one[GROUP]).not.toBe(other[GROUP]);
  });

  test('fill no selector before there is a name', async () => {
    expect(await placesOf(taskGroup(undefined))).toEqual([undefined, undefined, undefined]);
    expect(await placesOf(taskGroup(undefined, { owner: 'up' }))).toEqual([strayBase, undefined, strayBase]);
  });

  test('that we fill cause no warning, even before the operator has labelled the Operation', async () => {
    const fresh = { objects: [storedOperation('up', undefined, { labels: {} })] };
    expect((await validate((await mutate(taskGroup('extra', { owner: 'up' }), fresh)).object, fresh)).findings).toEqual(
      [],
    );
  });
});

test.each([
  ['seen', objects],
  ['out of sight', []],
])("the operator's own groups need no patch when the Operation is %s", async (_, known) => {
  for (const group of operatorGroups(up))
    expect(await mutate(group, { objects: known })).toMatchObject({ patch: [], warnings: [] });
});

describe('node selector', () => {
  const choosing = (nodes: string, spec = {}) =>
    taskGroup('a', { metadata: { annotations: { 'kube-usher.io/nodes': nodes } }, spec });
  const specOf = async (group, scene = {}) => (await mutate(group, { objects, ...scene })).object.spec;
  const exists = (role: string, osKey = OS) => ({
    matchExpressions: [{ key: `${ROLE}/${role}`, operator: 'Exists' }],
    matchLabels: { [osKey]: 'linux' },
  });

  test.each([
    ['control-plane', undefined],
    ['first-control-plane', 'Head'],
    ['other-control-plane', 'Tail'],
  ])('for %s', async (nodes, filter) => {
    const { nodeSelector, nodeFilter } = await specOf(choosing(nodes));
    expect([nodeSelector, nodeFilter]).toEqual([exists('control-plane'), filter]);
  });

  test('for workers excludes every role key', async () => {
    const { matchExpressions } = (await specOf(choosing('workers'))).nodeSelector;
    expect(matchExpressions).toEqual(
      ['control-plane', 'controlplane', 'master'].map((role) => ({ key: `${ROLE}/${role}`, operator: 'DoesNotExist' })),
    );
  });

  test.each([
    ['1.34.3', ['master', 'control-plane'], exists('control-plane')],
    ['1.34.3', ['master', 'controlplane'], exists('controlplane')],
    ['1.21.2', ['master'], exists('master', BETA_OS)],
    ['1.19.16', [], exists('master', BETA_OS)],
    ['1.20.0-rancher1', [], exists('control-plane', BETA_OS)],
  ])('on %s with the roles %j', async (version, roles, selector) => {
    const nodes = roles.map((role) => node(role, 'linux', { labels: { [`${ROLE}/${role}`]: 'true' } }));
    expect((await specOf(choosing('control-plane'), { version, objects: nodes })).nodeSelector).toEqual(selector);
  });

  test('of any group under a renewal is the control plane; of a stray under an upgrade it stays empty', async () => {
    expect((await specOf(taskGroup('extra', { owner: 'renew' }))).nodeSelector).toEqual(exists('control-plane'));
    expect((await specOf(taskGroup('extra', { owner: 'up' }))).nodeSelector).toBeUndefined();
  });

  test("fills each spelling of empty, and keeps the user's selector or filter", async () => {
    const empty = { nodeSelector: { matchLabels: {}, matchExpressions: [] }, nodeFilter: '' };
    expect(await specOf(choosing('first-control-plane', empty))).toMatchObject({
      nodeSelector: exists('control-plane'),
      nodeFilter: 'Head',
    });
    expect((await specOf(choosing('first-control-plane', { nodeFilter: 'All' }))).nodeFilter).toBe('All');
    const { nodeSelector, nodeFilter } = await specOf(
      choosing('first-control-plane', { nodeSelector: { matchLabels: { a: 'b' } } }),
    );
    expect([nodeSelector, nodeFilter]).toEqual([{ matchLabels: { a: 'b' } }, undefined]);
  });
});

test("a planned group has all of its Operation's labels, and earns no warning for it", async () => {
  const { object } = await mutate(taskGroup('up-01-upgrade-cp-1', { owner: 'up' }), { objects });
  expect(object.metadata.labels).toMatchObject(up.metadata.labels);
  expect((await validate(object, { objects })).findings).toEqual([]);
});

test('a client that spelt out empty values loses its claim to those that are filled', async () => {
  const claims = { 'f:nodeFilter': {}, 'f:nodeSelector': { 'f:matchExpressions': {} }, 'f:template': {} };
  const metadata = { managedFields: [{ operation: 'Update', fieldsV1: { 'f:spec': claims } }] };
  const spec = { nodeFilter: '', nodeSelector: { matchExpressions: [] } };
  const { object } = await mutate(taskGroup('up-01-upgrade-cp-1', { owner: 'up', metadata, spec }), { objects });
  expect(object.metadata.managedFields[0].fieldsV1).toEqual({ 'f:spec': { 'f:template': {} } });
});
