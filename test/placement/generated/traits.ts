// What a generated workload is made of. Each trait says by itself what it means, without the webhook's code.

import { BETA_OS, OS, requiredAffinity } from '../../harness/objects.ts';
import { boundVolume, claim, claimSpec, freeVolume, mounting, tiedTo } from '../volumes.ts';
import { namespace, OS_ANNOTATION, oneOf, type Parts, runtimeClass, saying } from '../workloads.ts';
import { ADDRESS, BUILD, CACHED_IMAGE, GPU, HOSTNAME, POOLS, RUNS, ZONE } from './clusters.ts';

export interface Trait {
  parts?: Parts | ((name: string) => Parts);
  /** Objects that it needs, created before the workload or, with `late`, after it. */
  objects?(name: string, namespace: string): object[];
  late?: boolean;
  /** The OS that it asks for, for which the workload may then wait. */
  asks?: string;
  /** It points to Windows, opts out, or leaves a doubt that the docs name: the workload may land on Windows. */
  excuses?: boolean | ((nodes) => boolean);
  /** It needs room that a Linux node may lack for now. */
  needs?: 'CPU or memory' | 'distance';
}

const pod = (fields: object) => ({ parts: { pod: fields } });
const limits = (amounts: object) => ({ parts: { container: { resources: { limits: amounts } } } });
const tolerating = (toleration: object) => pod({ tolerations: [toleration] });
const requiring = (...terms: object[][]) => pod({ affinity: requiredAffinity(...terms) });
const image = (name: string) => ({ parts: { container: { image: name } } });
const terms = (...nodeSelectorTerms: object[]) =>
  pod({ affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } } });

function preferring(expression: object) {
  const preferred = [{ weight: 50, preference: { matchExpressions: [expression] } }];
  return pod({ affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: preferred } } });
}

/** Each node holds one pod with the label `peer`, whose value is its pool. */
function towardPeers(type: string, topologyKey: string, pools: string[]) {
  const term = { topologyKey, namespaces: ['default'], labelSelector: { matchExpressions: [oneOf('peer', ...pools)] } };
  return pod({ affinity: { [type]: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } });
}

const spreading = (topologyKey: string, whenUnsatisfiable = 'DoNotSchedule') =>
  pod({
    topologySpreadConstraints: [
      { topologyKey, whenUnsatisfiable, maxSkew: 1, labelSelector: { matchLabels: { a: 'b' } } },
    ],
  });

const onlyWindows = (has: (node) => boolean) => (nodes) =>
  nodes.some(has) && nodes.filter(has).every(({ metadata }) => metadata.labels[RUNS] === 'windows');
const taintedOnlyOnWindows = (key: string, value?: string) =>
  onlyWindows(({ spec }) => spec.taints.some((each) => each.key === key && (!value || each.value === value)));

const bound = (more?: object): Trait => ({ parts: mounting, objects: (name, space) => boundVolume(name, space, more) });

function byPool(pool: string): Record<string, Trait> {
  const inPool = oneOf('pool', pool);
  const isWindows = onlyWindows(({ metadata }) => metadata.labels.pool === pool);
  return {
    [`selects pool ${pool}`]: pod({ nodeSelector: { pool } }),
    [`requires pool ${pool} or a`]: requiring([inPool], [oneOf('pool', 'a')]),
    [`avoids pool ${pool}`]: requiring([{ ...inPool, operator: 'NotIn' }]),
    [`prefers pool ${pool}`]: { ...preferring(inPool), excuses: isWindows },
    [`requires node ${pool}0 by field`]: terms({ matchFields: [oneOf('metadata.name', `${pool}0`)] }),
    [`has the RuntimeClass of pool ${pool}`]: { ...pod({ runtimeClassName: `pool-${pool}` }), excuses: isWindows },
    [`has a volume in pool ${pool}`]: bound(tiedTo(inPool)),
    [`gets a volume in pool ${pool} later`]: { ...bound(tiedTo(inPool)), late: true, excuses: true },
    [`claims a free disk in pool ${pool}`]: {
      parts: mounting,
      objects: (name, space) => [...freeVolume(name, tiedTo(inPool)), claim(name, space, { storageClassName: name })],
      excuses: true,
    },
    [`shares a node with pool ${pool}`]: { ...towardPeers('podAffinity', HOSTNAME, [pool]), excuses: true },
    [`shares a zone with pool ${pool}`]: { ...towardPeers('podAffinity', ZONE, [pool]), excuses: true },
    [`keeps off pools a and ${pool}`]: { ...towardPeers('podAntiAffinity', HOSTNAME, ['a', pool]), needs: 'distance' },
  };
}

function byOs(os: string): Record<string, Trait> {
  const stating = (parts: Parts) => ({ parts, asks: os, excuses: os === 'windows' });
  return {
    [`is annotated ${os}`]: stating({ metadata: saying(os) }),
    [`is labelled ${os}`]: stating({ metadata: { labels: { [OS_ANNOTATION]: os } } }),
    [`has a template annotated ${os}`]: stating({ template: saying(os) }),
    [`has the pod label ${os}`]: stating({ template: { labels: { [OS]: os } } }),
    [`has spec.os ${os}`]: stating({ pod: { os: { name: os } } }),
    [`selects ${os}`]: stating({ pod: { nodeSelector: { [OS]: os } } }),
    [`selects ${os} by the beta label`]: stating({ pod: { nodeSelector: { [BETA_OS]: os } } }),
    [`requires ${os}`]: stating(requiring([oneOf(OS, os)]).parts),
    [`has the RuntimeClass of ${os}`]: stating({ pod: { runtimeClassName: os } }),
    [`prefers ${os}`]: { ...preferring(oneOf(OS, os)), excuses: os === 'windows' },
  };
}

/** Traits that say something about the OS. */
export const OS_TRAITS: Record<string, Trait> = {
  ...byOs('linux'),
  ...byOs('windows'),
  'opts out': { parts: { metadata: saying('none') }, excuses: true },
  'allows either OS': { ...requiring([oneOf(OS, 'linux', 'windows')]), excuses: true },
  'avoids Linux': { ...requiring([{ key: OS, operator: 'NotIn', values: ['linux'] }]), excuses: true },
  'selects a Windows build': { ...pod({ nodeSelector: { [BUILD]: '10.0.20348' } }), asks: 'windows', excuses: true },
  'has an ltsc image': { ...image('registry.example.com/shop/db:4-ltsc2022'), excuses: true },
  'has a nanoserver image': { ...image('mcr.microsoft.com/windows/nanoserver:1809'), excuses: true },
  'has a servercore init container': {
    ...pod({ initContainers: [{ name: 'setup', image: 'shop/setup:servercore' }] }),
    excuses: true,
  },
  'has a Linux image from Microsoft': image('mcr.microsoft.com/dotnet/runtime:8.0'),
  'has a cached image': { ...image(CACHED_IMAGE), excuses: onlyWindows(({ status }) => status.images.length > 0) },
  'runs an .exe': { parts: { container: { command: ['powershell.exe'] } }, excuses: true },
  'runs a shell': { parts: { container: { command: ['/bin/sh', '-c', 'curl http://a:80/b'] } } },
  'has a Windows user': { ...pod({ securityContext: { windowsOptions: { runAsUserName: 'a' } } }), excuses: true },
};

/** Traits that only bear on which nodes fit. */
export const FIT_TRAITS: Record<string, Trait> = {
  ...Object.assign({}, ...POOLS.map(byPool)),
  'selects the south': pod({ nodeSelector: { [ZONE]: 'south' } }),
  'selects amd64': pod({ nodeSelector: { 'kubernetes.io/arch': 'amd64' } }),
  'requires a rack above 1': requiring([{ key: 'rack', operator: 'Gt', values: ['1'] }]),
  'requires no rack': requiring([{ key: 'rack', operator: 'DoesNotExist' }]),
  'has an empty term': terms({}, { matchExpressions: [oneOf('pool', 'b', 'c')] }),
  'names node b0': { ...pod({ nodeName: 'b0' }), excuses: true },
  'spreads over racks': spreading('rack'),
  'spreads over zones': spreading(ZONE),
  'would like to spread over racks': spreading('rack', 'ScheduleAnyway'),
  'needs a GPU': limits({ [GPU]: '1' }),
  'needs 2,000 GPUs': limits({ [GPU]: '2000' }),
  'needs no GPU': limits({ [GPU]: '0' }),
  'needs an address': limits({ [ADDRESS]: '1' }),
  'needs an address to start': pod({
    initContainers: [{ name: 'join', image: 'shop/join', resources: { limits: { [ADDRESS]: '1' } } }],
  }),
  'needs huge pages': limits({ 'hugepages-2Mi': '2Mi', memory: '1Mi' }),
  'needs a large disk': limits({ 'ephemeral-storage': '200Ti' }),
  'needs many CPUs': { ...limits({ cpu: '100' }), needs: 'CPU or memory' },
  'needs much memory': { parts: { container: { resources: { requests: { memory: '1Ti' } } } }, needs: 'CPU or memory' },
  'has a network volume': bound(),
  'has a volume labelled with the south': bound({ metadata: { labels: { [ZONE]: 'south' } } }),
  'has an ephemeral volume in pool b': {
    parts: (name) => ({
      pod: { volumes: [{ name, ephemeral: { volumeClaimTemplate: { spec: claimSpec({ storageClassName: name }) } } }] },
    }),
    objects: (name) => freeVolume(name, tiedTo(oneOf('pool', 'b'))),
    excuses: true,
  },
};

export const TOLERATIONS: Record<string, Trait> = {
  'tolerates everything': tolerating({ operator: 'Exists' }),
  'tolerates every NoSchedule': tolerating({ operator: 'Exists', effect: 'NoSchedule' }),
  'tolerates Windows': { ...tolerating({ key: 'os', value: 'windows' }), excuses: true },
  'tolerates system nodes': tolerating({ key: 'CriticalAddonsOnly', operator: 'Exists' }),
  'tolerates dedicated nodes': {
    ...tolerating({ key: 'dedicated', operator: 'Exists' }),
    excuses: taintedOnlyOnWindows('dedicated'),
  },
  'tolerates batch nodes': {
    ...tolerating({ key: 'dedicated', value: 'batch', effect: 'NoSchedule' }),
    excuses: taintedOnlyOnWindows('dedicated', 'batch'),
  },
};

const pinned = (selector: string) => ({ annotations: { 'scheduler.alpha.kubernetes.io/node-selector': selector } });

export const NAMESPACES: Record<string, Trait & { metadata: object }> = {
  'says-linux': { metadata: saying('linux'), asks: 'linux' },
  'says-windows': { metadata: { labels: { [OS_ANNOTATION]: 'windows' } }, asks: 'windows', excuses: true },
  'says-none': { metadata: saying('none'), excuses: true },
  'pinned-to-b': { metadata: pinned('pool=b') },
  'pinned-to-north': { metadata: pinned(`${ZONE}=north`) },
  'pinned-to-windows': { metadata: pinned(`${OS}=windows`), asks: 'windows', excuses: true },
};

/** The objects that the traits refer to. */
export const SHARED_OBJECTS = [
  ...Object.entries(NAMESPACES).map(([name, { metadata }]) => namespace(name, metadata)),
  ...['linux', 'windows'].map((os) => runtimeClass(os, { nodeSelector: { [OS]: os } })),
  ...POOLS.map((pool) =>
    runtimeClass(`pool-${pool}`, { nodeSelector: { pool }, tolerations: [{ key: 'dedicated', operator: 'Exists' }] }),
  ),
];
