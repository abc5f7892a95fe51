// What decides a workload's OS, beyond its selectors. test/placement has the same on a real scheduler.

import { describe, expect, test } from 'vitest';
import { mutate } from '../harness/engine.ts';
import { job, node, OS, requiredAffinity } from '../harness/objects.ts';

const ZONE = 'topology.kubernetes.io/zone';
const says = (os: string) => ({ 'kube-usher.io/os': os });
const withStatus = (base, allocatable: object, images: string[]) => ({
  ...base,
  status: {
    allocatable: { ...base.status.allocatable, ...allocatable },
    images: images.map((name) => ({ names: [name] })),
  },
});
const nodes = [
  withStatus(
    node('linux', 'linux', { labels: { [ZONE]: 'a', site: 'x' } }),
    { 'acme.example/gpu': '1', 'ephemeral-storage': '10Gi' },
    ['docker.io/library/both:latest'],
  ),
  withStatus(
    node('windows', 'windows', { labels: { [ZONE]: 'b', site: 'x', rack: '1' } }),
    { 'acme.example/gpu': '4', 'ephemeral-storage': '1Ti' },
    ['both:latest', 'docker.io/shop/legacy:1'],
  ),
];
const core = (kind: string, name: string, rest: object, metadata = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, ...metadata },
  ...rest,
});
const onHost = (name: string) => ({
  required: {
    nodeSelectorTerms: [{ matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [name] }] }],
  },
});
const storageClass = (name: string, rest: object) => ({
  ...core('StorageClass', name, rest),
  apiVersion: 'storage.k8s.io/v1',
});
const storage = [
  core('PersistentVolume', 'on-windows', { spec: { nodeAffinity: onHost('windows') } }),
  core('PersistentVolume', 'on-linux', { spec: { nodeAffinity: onHost('linux') } }),
  core('PersistentVolume', 'in-zone-b', { spec: {} }, { labels: { [ZONE]: 'b__c' } }),
  core('PersistentVolume', 'anywhere', { spec: {} }),
  ...['on-windows', 'on-linux', 'in-zone-b', 'anywhere'].map((name) =>
    core('PersistentVolumeClaim', name, { spec: { volumeName: name } }),
  ),
  storageClass('dynamic', { provisioner: 'disks.example' }),
  storageClass('dynamic-b', {
    provisioner: 'disks.example',
    allowedTopologies: [{ matchLabelExpressions: [{ key: ZONE, values: ['b'] }] }],
  }),
  storageClass('static', { provisioner: 'kubernetes.io/no-provisioner' }),
  ...['dynamic', 'dynamic-b', 'static'].map((name) =>
    core('PersistentVolumeClaim', name, { spec: { storageClassName: name } }),
  ),
];

const container = (fields: object) => ({ containers: [{ name: 'main', image: 'busybox', ...fields }] });
const limited = (limits: object) => ({ name: 'main', image: 'busybox', resources: { limits } });
const claiming = (claimName: string) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });
const beside = (topologyKey: string) => ({
  affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey }] } },
});
const preferring = (key: string, value: string) => ({
  affinity: {
    nodeAffinity: {
      preferredDuringSchedulingIgnoredDuringExecution: [
        { weight: 1, preference: { matchExpressions: [{ key, operator: 'In', values: [value] }] } },
      ],
    },
  },
});

async function decided(object, objects: object[], more = {}) {
  const { object: after, findings } = await mutate(object, { objects, ...more });
  return [after.spec.template.spec.nodeSelector?.[OS], findings[0]?.evidence];
}

test.each([
  ['a Windows base image', container({ image: 'mcr.microsoft.com/windows/server:x' }), 'windows', 'image'],
  ['a Windows tag', container({ image: 'shop/db:1-LTSC2019' }), 'windows', 'image'],
  [
    'a Windows image and a volume on Linux',
    { ...container({ image: 'nanoserver' }), ...claiming('on-linux') },
    undefined,
    'volume',
  ],
  ['an image that only Windows nodes hold', container({ image: 'shop/legacy:1' }), undefined, 'node-images'],
  ['an image that both hold', container({ image: 'both' }), 'linux', 'default'],
  ['an .exe', container({ command: ['tool.EXE'] }), undefined, 'path'],
  ['an .exe under mono', container({ command: ['mono', 'tool.exe'] }), 'linux', 'default'],
  ['a drive letter', container({ volumeMounts: [{ name: 'a', mountPath: 'C:\\data' }] }), undefined, 'path'],
  ["GKE's toleration", { tolerations: [{ key: 'node.kubernetes.io/os', value: 'win1809' }] }, undefined, 'toleration'],
  ['a preference for Windows', preferring(OS, 'windows'), undefined, 'preferred-affinity'],
  ["a preference for a Windows node's label", preferring('rack', '1'), undefined, 'preferred-affinity'],
  ['a preference that both meet', preferring('site', 'x'), 'linux', 'default'],
  ['as much of a resource as Linux has', { containers: [limited({ 'acme.example/gpu': 1 })] }, 'linux', 'default'],
  [
    'more of it, in two containers',
    { containers: [1, 1].map((gpu) => limited({ 'acme.example/gpu': gpu })) },
    undefined,
    'resources',
  ],
  [
    'the same in two init containers',
    { initContainers: [1, 1].map((gpu) => limited({ 'acme.example/gpu': gpu })) },
    'linux',
    'default',
  ],
  ['more disk than Linux has', { containers: [limited({ 'ephemeral-storage': '11G' })] }, undefined, 'resources'],
  ['a resource that no node has', { containers: [limited({ 'acme.example/fpga': 1 })] }, 'linux', 'default'],
  ['a volume on Windows', claiming('on-windows'), undefined, 'volume'],
  ["a volume in Windows' zone", claiming('in-zone-b'), undefined, 'volume'],
  ['a volume on Linux', claiming('on-linux'), 'linux', 'default'],
  ['a volume that is tied to no node', claiming('anywhere'), 'linux', 'default'],
  ['a claim that will be provisioned', claiming('dynamic'), 'linux', 'default'],
  ["one that will be, in Windows' zone", claiming('dynamic-b'), undefined, 'volume'],
  ['a claim that waits for a local volume', claiming('static'), undefined, 'volume'],
  ['a claim that is yet to come', claiming('absent'), undefined, 'volume'],
  ['a peer on its host', beside('kubernetes.io/hostname'), undefined, 'pod-affinity'],
  ['a peer in its zone, of which one has no Linux node', beside(ZONE), undefined, 'pod-affinity'],
  ['a peer on its site, which has one', beside('site'), 'linux', 'default'],
  [
    'a spread over a key that only Windows has',
    { topologySpreadConstraints: [{ topologyKey: 'rack', whenUnsatisfiable: 'DoNotSchedule' }] },
    undefined,
    'topology',
  ],
])('a Job with %s', async (_, pod, os, evidence) => {
  expect(await decided(job('a', { pod }), [...nodes, ...storage])).toEqual([os, evidence]);
});

test('a Windows image gets no OS where no Windows node would take it', async () => {
  expect(await decided(job('a', { pod: container({ image: 'servercore' }) }), [nodes[0]])).toEqual([
    undefined,
    'constraints',
  ]);
});

test('no claim is read in a cluster of one OS, and nothing at all for a plain Job', async () => {
  const facts = { read: () => expect.unreachable() };
  expect(await decided(job('a', { pod: claiming('absent') }), [nodes[0]], { facts })).toEqual(['linux', 'default']);
  expect(await decided(job('a'), nodes, { facts })).toEqual(['linux', 'default']);
});

test.each([
  [[{ key: 'legacy', operator: 'Exists' }], undefined],
  [[{ operator: 'Exists' }], 'linux'],
])('with a taint on Windows alone, the tolerations %j give %s', async (tolerations, os) => {
  const tainted = node('windows', 'windows', { taints: [{ key: 'legacy', effect: 'NoSchedule' }] });
  expect((await decided(job('a', { pod: { tolerations } }), [nodes[0], tainted]))[0]).toBe(os);
});

test('the record names the images, in audit mode too', async () => {
  const { findings } = await mutate(job('a'), { settings: { rules: { 'job-os-label': 'audit' } } });
  expect(findings).toMatchObject([{ outcome: 'would-mutate', evidence: 'default', images: ['busybox'] }]);
});

describe('kube-usher.io/os', () => {
  const cronJob = (metadata: object) => ({
    apiVersion: 'batch/v1',
    kind: 'CronJob',
    metadata: { name: 'c', uid: 'u', ...metadata },
  });
  const owned = (uid = 'u') => ({
    ownerReferences: [{ apiVersion: 'batch/v1', kind: 'CronJob', name: 'c', uid, controller: true }],
  });
  const namespace = (os: string) => core('Namespace', 'default', {}, { labels: says(os) });
  const windowsCron = cronJob({ annotations: says('windows') });

  test.each([
    ['as a label', { metadata: { labels: says('windows') } }, [], 'windows', 'annotation'],
    [
      'on the template outranks the Job',
      { metadata: { annotations: says('none') }, template: { metadata: { annotations: says('windows') } } },
      [],
      'windows',
      'annotation',
    ],
    ['on its CronJob', { metadata: owned() }, [windowsCron], 'windows', 'controller'],
    ['on another CronJob of that name', { metadata: owned('earlier') }, [windowsCron], 'linux', 'default'],
    [
      'on the Job outranks its CronJob',
      { metadata: { ...owned(), annotations: says('linux') } },
      [windowsCron],
      'linux',
      'annotation',
    ],
    [
      'on its CronJob outranks the Namespace',
      { metadata: owned() },
      [windowsCron, namespace('none')],
      'windows',
      'controller',
    ],
    ['opts a CronJob out', { metadata: owned() }, [cronJob({ labels: says('none') })], undefined, 'controller'],
    ['on its Namespace', {}, [namespace('windows')], 'windows', 'namespace'],
    ['opts a Namespace out', { pod: container({ image: 'servercore' }) }, [namespace('none')], undefined, 'namespace'],
    [
      'on its Namespace yields to an image',
      { pod: container({ image: 'servercore' }) },
      [namespace('linux')],
      'windows',
      'image',
    ],
    [
      'on its Namespace yields to a pool',
      { pod: { nodeSelector: { rack: '1' } } },
      [namespace('linux')],
      undefined,
      'constraints',
    ],
  ])('%s', async (_, parts, objects, ...expected) => {
    expect(await decided(job('a', parts), [...nodes, ...objects])).toEqual(expected);
  });

  test('on a Namespace holds while its pool is at zero, where the default does not', async () => {
    const zonal = job('a', { pod: { nodeSelector: { [ZONE]: 'b' } } });
    expect(await decided(zonal, [nodes[1]])).toEqual([undefined, 'constraints']);
    expect(await decided(zonal, [nodes[1], namespace('linux')])).toEqual(['linux', 'namespace']);
  });

  test.each(['kube-usher.io/OS', 'kube-usher/os', 'kubeusher.io/os', 'kube-usher.io/onwer'])(
    'misspelt as %s gets a warning',
    async (key) => {
      expect((await mutate(job('a', { metadata: { annotations: { [key]: 'windows' } } }))).warnings).toEqual([
        `job-os-label: "${key}" means nothing; did you mean kube-usher.io/os or /owner?`,
      ]);
    },
  );
});

describe('a second look', () => {
  const exported = (os: string, pod = {}, spec = {}) =>
    job('a', {
      metadata: {
        annotations: {
          'kube-usher.io/mutated-by': 'job-os-label',
          'kube-usher.io/added': '/spec/template/spec/nodeSelector/kubernetes.io~1os',
        },
      },
      pod: { ...pod, nodeSelector: { [OS]: os, ...pod.nodeSelector } },
      spec,
    });

  test.each([
    ['nothing has changed', exported('linux'), nodes],
    [
      'the value was edited by hand, against its Namespace',
      exported('windows'),
      [...nodes, core('Namespace', 'default', {}, { labels: says('linux') })],
    ],
    ['the value was edited by hand, and its pool is at zero', exported('windows'), [nodes[0]]],
  ])('changes and records nothing when %s', async (_, object, objects) => {
    expect(await mutate(object, { objects })).toMatchObject({ outcome: undefined, patch: [] });
  });

  test.each([
    ['a Windows pool', exported('linux', { nodeSelector: { rack: '1' } })],
    ['a pool at zero', exported('linux', { nodeSelector: { rack: '2' } })],
    ['a queue, which suspends it', exported('linux', {}, { suspend: true })],
  ])('withdraws the label for %s', async (_, object) => {
    const { object: after, changes } = await mutate(object, { objects: nodes });
    expect([after.spec.template.spec.nodeSelector?.[OS], changes[0].before, changes[0].after]).toEqual([
      undefined,
      'linux',
      undefined,
    ]);
  });
});

describe('an affinity that names an OS in only one of its terms', () => {
  const is = (key: string, ...values: string[]) => ({ key, operator: 'In', values });
  const affinity = (os: string) => requiredAffinity([is(OS, os)], [is('site', 'x')]);

  test('has not chosen, though Windows in it is a hint', async () => {
    expect(await decided(job('a', { pod: { affinity: affinity('linux') } }), nodes)).toEqual(['linux', 'default']);
    expect(await decided(job('a', { pod: { affinity: affinity('windows') } }), nodes)).toEqual([
      undefined,
      'constraints',
    ]);
  });

  test("on a Pod, keeps the user's own requirement through a second look", async () => {
    const scene = { objects: nodes, settings: { rules: { 'pod-os-label': 'enforce' } } };
    const { object } = await mutate(core('Pod', 'a', { spec: { affinity: affinity('linux') } }), scene);
    const ours = is(OS, 'linux', 'linux');
    expect(object.spec.affinity).toEqual(requiredAffinity([is(OS, 'linux'), ours], [is('site', 'x'), ours]));
    expect((await mutate(object, scene)).patch).toEqual([]);
  });
});
