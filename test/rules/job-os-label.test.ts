import { describe, expect, test } from 'vitest';
import { rkeAddonJob } from '../fixtures/real-writes.ts';
import { mutate } from '../harness/engine.ts';
import { BETA_OS, job, node, OS, requiredAffinity } from '../harness/objects.ts';

const BUILD = 'node.kubernetes.io/windows-build';
const DOUBT =
  'job-os-label: no OS chosen, so it may run on windows; say which it needs with the annotation kube-usher.io/os';
const says = (os: string) => ({ annotations: { 'kube-usher.io/os': os } });
const namespace = (name: string, key: string, value: string) => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, annotations: { [key]: value } },
});
const runtimeClass = (name: string, scheduling: object) => ({
  apiVersion: 'node.k8s.io/v1',
  kind: 'RuntimeClass',
  metadata: { name },
  scheduling,
});
const taint = (key: string, effect = 'NoSchedule') => ({ key, value: 'yes', effect });

const objects = [
  node('linux', 'linux', { labels: { disk: 'ssd', cores: '8' } }),
  node('windows', 'windows', { labels: { pool: 'win', cores: '32', [BUILD]: '10.0' } }),
  node('virtual', undefined, { labels: { [BETA_OS]: 'windows', type: 'virtual' } }),
  namespace('pinned', 'scheduler.alpha.kubernetes.io/node-selector', `zone=a, ${OS} = windows`),
  namespace('project', 'openshift.io/node-selector', 'pool=win'),
  runtimeClass('win', { nodeSelector: { [OS]: 'windows' } }),
  runtimeClass('pooled', { nodeSelector: { pool: 'win' } }),
  runtimeClass('sandbox', {}),
];
const osOf = ({ object }) => object.spec.template.spec.nodeSelector?.[OS];
const hostProcess = { securityContext: { windowsOptions: { hostProcess: true } } };
const needs = (key: string, operator: string, ...values: string[]) => ({
  pod: { affinity: requiredAffinity([{ key, operator, values }]) },
});
const byName = (name: string) => ({
  pod: {
    affinity: {
      nodeAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: {
          nodeSelectorTerms: [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [name] }] }],
        },
      },
    },
  },
});

test.each([
  ['opts out', { metadata: says('none') }, 'opts out'],
  ['opts out on its template', { template: { metadata: says('none') } }, 'opts out'],
  ['selects by the stable key', { pod: { nodeSelector: { [OS]: 'windows' } } }, 'it has chosen'],
  ['selects by the beta key', { pod: { nodeSelector: { [BETA_OS]: 'linux' } } }, 'it has chosen'],
  ['has an affinity on the key', needs(OS, 'NotIn', 'windows'), 'it has chosen'],
  ['has a RuntimeClass that chooses', { pod: { runtimeClassName: 'win' } }, 'it has chosen'],
  ['is in a namespace that chooses', { metadata: { namespace: 'pinned' } }, 'it has chosen'],
  ['has a nodeName', { pod: { nodeName: 'linux' } }, 'nodeName'],
  ['has an unknown RuntimeClass', { pod: { runtimeClassName: 'new' } }, '"new" is not known'],
  ['tolerates Windows', { pod: { tolerations: [{ key: 'os', value: 'Windows' }] } }, 'a toleration hints'],
  [
    'has windowsOptions',
    { pod: { securityContext: { windowsOptions: { runAsUserName: 'a' } } } },
    'windowsOptions hints',
  ],
  [
    'may or may not need a Windows build',
    {
      pod: { affinity: requiredAffinity([{ key: BUILD, operator: 'Exists' }], [{ key: 'disk', operator: 'Exists' }]) },
    },
    'an affinity term hints',
  ],
  ['selects a Windows pool', { pod: { nodeSelector: { pool: 'win' } } }, 'might strand'],
  ['selects an empty pool', { pod: { nodeSelector: { pool: 'none' } } }, 'might strand'],
  ['gets a Windows pool from its namespace', { metadata: { namespace: 'project' } }, 'might strand'],
  ['gets a Windows pool from its RuntimeClass', { pod: { runtimeClassName: 'pooled' } }, 'might strand'],
  ['needs more cores than Linux has', needs('cores', 'Gt', '8'), 'might strand'],
  ['avoids the only Linux disk', needs('disk', 'DoesNotExist'), 'might strand'],
  ['names a Windows node by field', byName('windows'), 'might strand'],
  ['has an empty affinity term', { pod: { affinity: requiredAffinity([]) } }, 'might strand'],
  [
    'states Windows, where its node lacks our key',
    { metadata: says('windows'), pod: { nodeSelector: { type: 'virtual' } } },
    'nodes lack',
  ],
])('skips a Job that %s', async (title, parts, reason) => {
  // Doubt earns a warning, but only where a Windows node could take the pod.
  const warns = /hints|strand/.test(reason) && !/empty/.test(title);
  const { findings, patch, warnings } = await mutate(job('a', parts), { objects });
  expect([findings[0], patch, warnings]).toEqual([
    expect.objectContaining({ outcome: 'skipped', reason: expect.stringContaining(reason) }),
    [],
    warns ? [DOUBT] : [],
  ]);
});

test.each([
  ['says nothing', {}, 'linux'],
  ['selects Linux nodes', { pod: { nodeSelector: { disk: 'ssd' } } }, 'linux'],
  ['has a RuntimeClass that chooses nothing', { pod: { runtimeClassName: 'sandbox' } }, 'linux'],
  ['needs few cores', needs('cores', 'Lt', '9'), 'linux'],
  ['avoids the Windows pool', needs('pool', 'NotIn', 'win'), 'linux'],
  ['avoids Windows builds', needs(BUILD, 'DoesNotExist'), 'linux'],
  ['names a Linux node by field', byName('linux'), 'linux'],
  ['is annotated', { metadata: says('Windows') }, 'windows'],
  [
    'is annotated despite a hint',
    { template: { metadata: says('linux') }, pod: { tolerations: [{ key: 'windows' }] } },
    'linux',
  ],
  ['has spec.os', { pod: { os: { name: 'windows' } } }, 'windows'],
  ['is a host process', { pod: hostProcess }, 'windows'],
  ['starts with a host process', { pod: { initContainers: [hostProcess] } }, 'windows'],
  ['selects a Windows build', { pod: { nodeSelector: { [BUILD]: '10.0' } } }, 'windows'],
  ['requires a Windows build', needs(BUILD, 'In', '11.0'), 'windows'],
])('labels a Job that %s', async (_, parts, os) => {
  const result = await mutate(job('a', parts), { objects });
  expect([osOf(result), result.warnings]).toEqual([os, []]);
});

test.each([
  [{ metadata: says('darwin') }, 'kube-usher.io/os is "darwin"; expected linux, windows or none'],
  [{ metadata: says('linux'), pod: hostProcess }, 'kube-usher.io/os says linux, but hostProcess says windows'],
])('warns of a statement that it cannot follow', async (parts, cause) => {
  expect(await mutate(job('a', parts))).toMatchObject({
    patch: [],
    warnings: [`job-os-label: no OS label added: ${cause}`],
  });
});

describe('taints', () => {
  const cluster = (linux: object[], windows: object[] = []) => ({
    objects: [node('l', 'linux', { taints: linux }), node('w', 'windows', { taints: windows })],
  });
  test.each([
    ['that it does not tolerate', cluster([taint('gpu')]), [], undefined],
    ['that it tolerates for another value', cluster([taint('gpu')]), [{ key: 'gpu', value: 'no' }], undefined],
    [
      'that it tolerates for another effect',
      cluster([taint('gpu')]),
      [{ operator: 'Exists', effect: 'NoExecute' }],
      undefined,
    ],
    [
      'of which it tolerates one of two',
      cluster([taint('gpu'), taint('team')]),
      [{ key: 'gpu', operator: 'Exists' }],
      undefined,
    ],
    ['that it tolerates', cluster([taint('gpu')]), [{ key: 'gpu', value: 'yes' }], 'linux'],
    ['that pass', cluster([taint('node.kubernetes.io/not-ready')]), [], 'linux'],
    ['that are a preference', cluster([taint('gpu', 'PreferNoSchedule')]), [], 'linux'],
    ['when it can run nowhere else', cluster([taint('gpu')], [taint('other')]), [], 'linux'],
  ])('on every Linux node %s', async (_, scene, tolerations, os) => {
    expect(osOf(await mutate(job('a', { pod: { tolerations } }), scene))).toBe(os);
  });
});

test('with no nodes known, any constraints get the default OS', async () => {
  const selecting = job('a', { pod: { nodeSelector: { pool: 'x' } } });
  expect(osOf(await mutate(selecting, { settings: { defaultOs: 'windows' } }))).toBe('windows');
});

test('skips while the namespace is not known', async () => {
  expect(await mutate(job('a'), { facts: { namespace: async () => undefined } })).toMatchObject({
    outcome: 'skipped',
    patch: [],
  });
});

test.each([OS, BETA_OS])("leaves RKE's addon Job with %s alone", async (key) => {
  expect((await mutate(rkeAddonJob(key), { objects })).patch).toEqual([]);
});

test("a Job with no pod spec gains none, so that the API server's error is about the user's manifest", async () => {
  expect((await mutate({ ...job('a'), spec: { template: {} } })).patch).toEqual([]);
});

describe('a Job that declares nodeSelector', () => {
  const owning = (operation: string, more = {}) => ({
    managedFields: [
      { operation, fieldsV1: { 'f:spec': { ...more, 'f:template': { 'f:spec': { 'f:nodeSelector': {} } } } } },
    ],
  });

  test('by server-side apply gets an affinity', async () => {
    const { spec } = (await mutate(job('a', { metadata: owning('Apply') }))).object.spec.template;
    expect([spec.nodeSelector, spec.affinity]).toEqual([
      undefined,
      requiredAffinity([{ key: OS, operator: 'In', values: ['linux'] }]),
    ]);
  });

  test('by server-side apply gets the label if it has its own affinity, and the applier keeps its claim', async () => {
    const result = await mutate(job('a', { metadata: owning('Apply'), ...needs('disk', 'Exists') }));
    expect([osOf(result), result.object.metadata.managedFields]).toEqual(['linux', owning('Apply').managedFields]);
  });

  test('in any other way loses only its claim to that map', async () => {
    const result = await mutate(job('a', { metadata: owning('Update', { 'f:suspend': {} }) }));
    expect(result.object.metadata.managedFields).toEqual([
      { operation: 'Update', fieldsV1: { 'f:spec': { 'f:suspend': {} } } },
    ]);
    expect((await mutate(job('a', { metadata: owning('Update') }))).object.metadata.managedFields).toBeUndefined();
  });
});
