import { describe, expect, test } from 'vitest';
import { BUILTIN_RULES } from '../../src/policy/builtin/index.ts';
import { mutate, overTheWire, patched, storedOperation, update } from '../harness/engine.ts';
import { BETA_OS, job, node, nodeGroup, OS, requiredAffinity, taskGroup } from '../harness/objects.ts';

const POD = '/spec/template/spec';
const stored = async (object, scene = {}) => (await mutate(object, scene)).object;
const markers = ({ metadata }) => Object.keys(metadata.annotations ?? {}).filter((key) => /added|mutated-by/.test(key));

test('an update gains nothing that the stored object lacks', async () => {
  expect(await update(job('a'), job('a'))).toMatchObject({ outcome: undefined, patch: [] });
});

test('a write to a subresource is never patched', async () => {
  expect((await update(await stored(job('a')), job('a'), { request: { subResource: 'status' } })).patch).toEqual([]);
});

test.each([
  ['version', { version: '1.34.3' }],
  ['mode', { settings: { rules: { 'job-os-label': 'off' } } }],
  ['exemptions', { settings: { exempt: { users: ['*'] } } }],
])("what we added comes back, whatever today's %s", async (_, scene) => {
  const before = await stored(job('a'), { version: '1.21.2' });
  expect((await update(before, job('a'), scene)).object).toEqual(before);
  expect(before.spec.template.spec.nodeSelector).toEqual({ [BETA_OS]: 'linux' });
});

test('a forged marker restores only what a rule may write', async () => {
  const annotations = {
    'kube-usher.io/added': '/spec/backoffLimit,/spec/template/spec/nodeSelector/disk,/metadata/labels/a,,x',
  };
  const before = job('a', {
    metadata: { annotations, labels: { a: 'b' } },
    spec: { backoffLimit: 1 },
    pod: { nodeSelector: { disk: 'ssd' } },
  });
  expect((await update(before, job('a'))).object).toEqual(job('a', { metadata: { annotations } }));
});

test('a lost or altered marker comes back, and that is recorded', async () => {
  const before = await stored(job('a'));
  const altered = { ...before, metadata: { name: 'a', annotations: { 'kube-usher.io/added': 'x' } } };
  expect(await update(before, altered)).toMatchObject({
    object: before,
    outcome: 'mutated',
    findings: [{ rule: 'markers' }],
  });
});

describe('a TaskGroup', () => {
  const manifest = taskGroup('up-01-upgrade-cp-1', { owner: 'up' });
  const scene = { objects: [storedOperation('up')] };

  test('gets everything back from a replace', async () => {
    const before = await stored(manifest, scene);
    expect((await update(before, manifest, scene)).object).toEqual(before);
  });

  test.each(['/metadata/labels/team', '/metadata/ownerReferences'])(
    'loses %s for good when the markers stay',
    async (path) => {
      const before = await stored(manifest, scene);
      const after = patched(before, { op: 'remove', path });
      expect((await update(before, after, scene)).patch).toEqual([]);
      expect((await update(after, manifest, scene)).object).toEqual(after);
    },
  );

  test.each([
    ['is gone', []],
    ['was recreated', [storedOperation('up', undefined, { uid: 'another' })]],
    ['is being deleted', [storedOperation('up', undefined, { deletionTimestamp: '2024-01-01T00:00:00Z' })]],
  ])('gets no reference back to an owner that %s', async (_, objects) => {
    expect(
      (await update(await stored(manifest, scene), manifest, { objects })).object.metadata.ownerReferences,
    ).toBeUndefined();
  });

  test('causes no look-up of an owner whose kind is no longer allowed', async () => {
    const owned = taskGroup('a', { metadata: { annotations: { 'kube-usher.io/owner': 'NodeGroup/pool' } } });
    const before = await stored(owned, { objects: [{ ...nodeGroup('pool'), metadata: { name: 'pool', uid: 'u' } }] });
    const later = { settings: { owners: { kinds: [] } }, facts: { owner: () => expect.unreachable() } };
    const { object, outcome } = await update(before, owned, later);
    expect([before.metadata.ownerReferences.length, object.metadata.ownerReferences, outcome]).toEqual([
      1,
      undefined,
      'mutated',
    ]);
  });

  test('gets no second controller, and causes no look-up while it is being deleted', async () => {
    const before = await stored(manifest, scene);
    const ownerReferences = [{ apiVersion: 'v1', kind: 'Node', name: 'n', uid: 'u', controller: true }];
    expect(
      (await update(before, taskGroup('a', { metadata: { ownerReferences } }), scene)).object.metadata.ownerReferences,
    ).toEqual(ownerReferences);
    const deleting = patched(before, { op: 'add', path: '/metadata/deletionTimestamp', value: '2024-01-01T00:00:00Z' });
    expect((await update(deleting, manifest, { facts: { owner: () => expect.unreachable() } })).outcome).toBe(
      'mutated',
    );
  });

  test("keeps a value set on purpose, which from then on is the user's", async () => {
    const before = await stored(manifest, scene);
    const changed = (
      await update(before, patched(before, { op: 'add', path: '/spec/nodeFilter', value: 'All' }), scene)
    ).object;
    expect(changed.spec.nodeFilter).toBe('All');
    expect((await update(changed, manifest, scene)).object.spec.nodeFilter).toBeUndefined();
  });
});

describe.each([
  ['label', {}],
  [
    'affinity',
    {
      managedFields: [
        { operation: 'Apply', fieldsV1: { 'f:spec': { 'f:template': { 'f:spec': { 'f:nodeSelector': {} } } } } },
      ],
    },
  ],
])('a suspended Job with our %s', (form, metadata) => {
  const manifest = job('a', {
    metadata,
    spec: { suspend: true },
    pod: { nodeSelector: { zone: 'a' } },
    template: { metadata: {} },
  });
  const objects = [
    node('l', 'linux', { labels: { zone: 'a', disk: 'ssd' } }),
    node('w', 'windows', { labels: { zone: 'a', pool: 'win' } }),
  ];
  // A Job gets the label only while it is not suspended, but 0.1.0 labelled suspended ones too.
  const suspend = { op: 'add', path: '/spec/suspend', value: true } as const;
  const labelled = async () =>
    patched(await stored(patched(manifest, { ...suspend, value: false }), { objects }), suspend);
  const optOut = { op: 'add', path: '/metadata/annotations/kube-usher.io~1os', value: 'none' } as const;
  const byOtherRoute =
    form === 'label'
      ? { path: `${POD}/affinity`, value: requiredAffinity([{ key: OS, operator: 'In', values: ['windows'] }]) }
      : { path: `${POD}/nodeSelector/kubernetes.io~1os`, value: 'windows' };

  test.each([
    ['picks an OS by the other route', byOtherRoute],
    ['picks one by the beta key', { path: `${POD}/nodeSelector/beta.kubernetes.io~1os`, value: 'windows' }],
    ['picks a Windows pool', { path: `${POD}/nodeSelector/pool`, value: 'win' }],
    ['opts out', optOut],
  ])('loses it when it %s', async (title, change) => {
    const before = await labelled();
    const { object, changes } = await update(before, patched(before, { op: 'add', ...change }), { objects });
    expect(JSON.stringify(object.spec)).not.toContain('linux');
    expect(JSON.stringify(object.spec)).not.toMatch(/\[]|\[{}]/);
    const removals = changes.filter(({ path }) => path.startsWith('/spec'));
    expect([removals.length, removals[0].after]).toEqual([1, undefined]);
    // A queue's copy of the nodeSelector may bring the label back, so the Job keeps a note of it.
    const notes = { 'kube-usher.io/placement': 'pods', 'kube-usher.io/withdrawn': `${OS}=linux` };
    if (form === 'label' && title !== 'opts out') expect(object.metadata.annotations).toMatchObject(notes);
    else expect(markers(object)).toEqual([]);
  });

  test('gets Windows in its place when it states Windows', async () => {
    const before = await labelled();
    const change = { op: 'add', path: '/spec/template/metadata/annotations', value: { 'kube-usher.io/os': 'windows' } };
    const { nodeSelector, affinity } = (await update(before, patched(before, change), { objects })).object.spec.template
      .spec;
    expect(JSON.stringify([nodeSelector, affinity]).match(/linux|windows/g)).toEqual(['windows']);
  });

  test('keeps it through a change that fits it, and when only the cluster has changed', async () => {
    const before = await labelled();
    expect(
      (
        await update(before, patched(before, { op: 'add', path: `${POD}/nodeSelector/disk`, value: 'ssd' }), {
          objects,
        })
      ).patch,
    ).toEqual([]);
    expect((await update(before, manifest, { objects: objects.slice(1) })).object).toEqual(before);
  });

  test('keeps it where the template cannot change', async () => {
    const before = await labelled();
    const started = { ...before, status: { startTime: '2024-01-01T00:00:00Z' } };
    const running = patched(before, { op: 'add', path: '/spec/suspend', value: false });
    for (const [object, version] of [
      [started, '1.34.3'],
      [running, '1.34.3'],
      [before, '1.22.4'],
    ]) {
      expect((await update(object, patched(object, optOut), { objects, version })).patch).toEqual([]);
    }
  });
});

describe('a suspended Job that got the OS as an affinity', () => {
  const TERMS = `${POD}/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms`;
  const is = (key: string, value: string) => ({ key, operator: 'In', values: [value] });
  const managedFields = [
    { operation: 'Apply', fieldsV1: { 'f:spec': { 'f:template': { 'f:spec': { 'f:nodeSelector': {} } } } } },
  ];
  const manifest = (affinity?: object, annotations?: object) =>
    job('a', {
      metadata: { managedFields, annotations },
      spec: { suspend: true },
      pod: { nodeSelector: { zone: 'a' }, affinity },
    });
  const marked = (step: string) =>
    manifest(requiredAffinity([is(OS, 'linux')]), {
      'kube-usher.io/mutated-by': 'job-os-label',
      'kube-usher.io/added': `${TERMS}/${step}`,
    });
  const BY_CONTENT = '*/matchExpressions/[kubernetes.io~1os=linux]';
  const affinityOf = ({ object }) => object.spec.template.spec.affinity;

  test('is marked by its content', async () => {
    const { metadata } = await stored(patched(manifest(), { op: 'remove', path: '/spec/suspend' }));
    expect(metadata.annotations['kube-usher.io/added']).toBe(`${TERMS}/${BY_CONTENT}`);
  });

  describe.each([BY_CONTENT, '0/matchExpressions/0'])('with the marker %s', (step) => {
    const before = marked(step);
    const inserting = (value: object) => patched(before, { op: 'add', path: `${TERMS}/0/matchExpressions/0`, value });

    test('holds only Windows once that is put in front of ours', async () => {
      const result = await update(before, inserting(is(OS, 'windows')));
      expect([affinityOf(result), markers(result.object)]).toEqual([requiredAffinity([is(OS, 'windows')]), []]);
    });

    test('keeps ours, and can still find it, when another requirement is put in front', async () => {
      const result = await update(before, inserting(is('disk', 'ssd')));
      expect(affinityOf(result)).toEqual(requiredAffinity([is('disk', 'ssd'), is(OS, 'linux')]));
      expect(result.object.metadata.annotations['kube-usher.io/added']).toBe(`${TERMS}/${BY_CONTENT}`);
    });

    test('gets ours in every term of an affinity of its own', async () => {
      const result = await update(before, manifest(requiredAffinity([is('disk', 'ssd')], [is('disk', 'hdd')])));
      expect(affinityOf(result)).toEqual(
        requiredAffinity([is('disk', 'ssd'), is(OS, 'linux')], [is('disk', 'hdd'), is(OS, 'linux')]),
      );
    });

    test('is unchanged by its own manifest', async () => {
      expect((await update(before, manifest())).object).toEqual(overTheWire(before));
    });
  });
});

test('a key with a comma is marked, and comes back', async () => {
  const path = ['spec', 'sizes', 'a,b/c'];
  const rules = [{ ...BUILTIN_RULES[1], writes: [path], mutate: () => ({ edits: [{ path, value: 1 }] }) }];
  const before = await stored(job('a'), { rules });
  expect([before.spec.sizes, (await update(before, job('a'), { rules })).object]).toEqual([{ 'a,b/c': 1 }, before]);
});
