import { describe, expect, test } from 'vitest';
import { mutate, storedOperation } from '../harness/engine.ts';
import { job, nodeGroup, OPERATOR, taskGroup } from '../harness/objects.ts';

const cronJob = (name: string, metadata = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'CronJob',
  metadata: { name, namespace: 'default', uid: `uid-of-${name}`, ...metadata },
});
const deleting = { deletionTimestamp: '2024-01-01T00:00:00Z' };
const objects = [
  cronJob('nightly'),
  cronJob('elsewhere', { namespace: 'other' }),
  cronJob('leaving', deleting),
  cronJob('new', { uid: undefined }),
  storedOperation('up'),
  storedOperation('ending', undefined, deleting),
  { ...nodeGroup('pool'), metadata: { name: 'pool', uid: 'uid-of-pool' } },
];
const asking = (owner: string, more = {}) => ({ annotations: { 'kube-usher.io/owner': owner }, ...more });
const nightly = { apiVersion: 'batch/v1', kind: 'CronJob', name: 'nightly', uid: 'uid-of-nightly' };
const up = { apiVersion: `${OPERATOR}/v1alpha1`, kind: 'Operation', name: 'up', uid: 'uid-of-up' };
const referencesOf = async (object, scene = {}) =>
  (await mutate(object, { objects, ...scene })).object.metadata.ownerReferences;

test.each(['CronJob/nightly', 'CronJob.batch/nightly', 'cronjob/nightly'])(
  '%s gives a plain reference',
  async (owner) => {
    expect(await referencesOf(job('a', { metadata: asking(owner) }))).toEqual([nightly]);
  },
);

test("only a TaskGroup's Operation is a controller", async () => {
  expect(await referencesOf({ ...nodeGroup('a'), metadata: asking('Operation/up') })).toEqual([up]);
  expect(await referencesOf(taskGroup('a', { owner: 'up' }))).toEqual([
    { ...up, controller: true, blockOwnerDeletion: true },
  ]);
  expect(
    await referencesOf(taskGroup('a', { owner: 'up' }), { facts: { mayUpdateFinalizers: async () => false } }),
  ).toEqual([{ ...up, controller: true }]);
});

test('a TaskGroup can ask for two owners, but only one Operation', async () => {
  const names = async (owner: string, label: string) =>
    (await referencesOf(taskGroup('a', { owner: label, metadata: asking(owner) }))).map(({ name }) => name);
  expect(await names('NodeGroup/pool', 'up')).toEqual(['pool', 'up']);
  expect(await names('Operation/up', 'other')).toEqual(['up']);
});

test('adds to other references, and leaves alone an object with a controller or that owner', async () => {
  const withReferences = (...ownerReferences: object[]) =>
    job('a', { metadata: asking('CronJob/nightly', { ownerReferences }) });
  expect(await referencesOf(withReferences(up))).toEqual([up, nightly]);
  expect(await referencesOf(withReferences({ ...up, controller: true }))).toHaveLength(1);
  expect(await referencesOf(withReferences({ ...nightly, uid: 'mine' }))).toHaveLength(1);
});

test.each([
  [job, 'CronJob/absent', 'no owner added: CronJob "absent" is missing, or you may not get it'],
  [job, 'CronJob/elsewhere', 'no owner added: CronJob "elsewhere" is missing, or you may not get it'],
  [job, 'CronJob/leaving', 'no owner added: CronJob "leaving" is being deleted'],
  [job, 'CronJob/new', 'no owner added: CronJob "new" has no uid yet'],
  [job, 'Operation/absent', 'no owner added: Operation "absent" is missing, or you may not get it'],
  [job, 'Deployment.apps/web', 'no owner added: Deployment.apps is not among the allowed owner kinds'],
  [job, 'nightly', 'kube-usher.io/owner is "nightly"; expected Kind/name or Kind.group/name'],
  [taskGroup, 'CronJob/nightly', 'no owner added: CronJob is namespaced, but this object is not'],
])('warns and adds nothing: %#', async (make, owner, warning) => {
  const { object, warnings, refusal } = await mutate(make('a', { metadata: asking(owner) }), { objects });
  expect([object.metadata.ownerReferences, warnings, refusal]).toEqual([
    undefined,
    [`owner-reference: ${warning}`],
    undefined,
  ]);
});

test.each([
  ['absent', 'is missing, or you may not get it'],
  ['ending', 'is being deleted'],
])('refuses a TaskGroup whose Operation is %s, and only warns on a dry run', async (owner, state) => {
  const group = taskGroup('a', { owner });
  expect(await mutate(group, { objects })).toMatchObject({
    refusal: { code: 403, message: `owner-reference: Operation "${owner}" ${state}; create the Operation first` },
    patch: [],
    changes: [],
    findings: [{ outcome: 'denied' }],
  });
  const dry = await mutate(group, { objects, request: { dryRun: true } });
  expect([dry.refusal, dry.warnings.length, Object.keys(dry.object.spec.selector.matchLabels).length > 0]).toEqual([
    undefined,
    1,
    true,
  ]);
});

test('a TaskGroup finds its Operation whatever owners.kinds says, but a Job does not', async () => {
  const scene = { objects, settings: { owners: { kinds: ['Backup.acme.example'] } } };
  const { object } = await mutate(taskGroup('up-01-upgrade-cp-1', { owner: 'up' }), scene);
  expect([object.metadata.ownerReferences[0].name, object.spec.nodeFilter]).toEqual(['up', 'Head']);
  expect((await mutate(job('a', { metadata: asking('Operation/up') }), scene)).warnings).toEqual([
    'owner-reference: no owner added: Operation.operator.kubeadm.x-k8s.io is not among the allowed owner kinds',
  ]);
});

test.each([
  ['while owner-reference is only audited', { owner: 'absent' }, { rules: { 'owner-reference': 'audit' } }],
  ['when it brings its own reference', { metadata: { ownerReferences: [{ ...up, name: 'absent' }] } }, {}],
])('a TaskGroup with no node selector and no Operation is refused %s', async (_, parts, settings) => {
  expect((await mutate(taskGroup('a', parts), { objects, settings })).refusal?.message).toBe(
    'taskgroup-node-selector: Operation "absent" cannot be read, so the empty spec.nodeSelector would mean every node',
  );
});

describe.each(['/metadata/ownerReferences/0', '/metadata/ownerReferences/[CronJob=NAME]'])(
  'an export marked %s',
  (marker) => {
    const exported = (name: string, uid: string) => {
      const annotations = {
        'kube-usher.io/owner': `CronJob/${name}`,
        'kube-usher.io/mutated-by': 'owner-reference',
        'kube-usher.io/added': marker.replace('NAME', name),
      };
      return job('a', {
        metadata: { annotations, ownerReferences: [{ ...nightly, name, uid }] },
        pod: { nodeName: 'n' },
      });
    };

    test("gets its owner's live uid", async () => {
      const { object, changes } = await mutate(exported('nightly', 'stale'), { objects });
      expect([object.metadata.ownerReferences, changes]).toMatchObject([
        [nightly],
        [{ before: { uid: 'stale' }, after: nightly }],
      ]);
    });

    test('loses the reference and the markers if the owner is gone', async () => {
      const { object, warnings } = await mutate(exported('absent', 'stale'), { objects });
      expect([object.metadata, warnings.length]).toEqual([
        { name: 'a', annotations: { 'kube-usher.io/owner': 'CronJob/absent' } },
        1,
      ]);
    });

    test('leaves no record if the uid still holds', async () => {
      expect(await mutate(exported('nightly', nightly.uid), { objects })).toMatchObject({
        outcome: undefined,
        patch: [],
      });
    });
  },
);

test('an owner is read once for all rules, within half of the time', async () => {
  const budgets: number[] = [];
  const owner = async (_query, { timeoutMs }) =>
    budgets.push(Math.ceil(timeoutMs / 100) * 100) && { state: 'found', object: storedOperation('up') };
  await mutate(taskGroup('a', { owner: 'up' }), { facts: { owner } });
  expect(budgets).toEqual([1500]);
});
