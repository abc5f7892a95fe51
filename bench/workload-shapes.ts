// Pods, DaemonSets, and Jobs of shapes that the rules were not written around.

import { signingKeyFile } from '../test/audit/sealed-trail.ts';
import { OS, requiredAffinity } from '../test/harness/objects.ts';
import { defaultedJob, managed, sent } from './as-sent.ts';
import { configFlag, startUsher } from './servers.ts';
import { FACTS, JOB_CREATES, MUTATED, OTHER_WRITES, onLinux, varied, type Workload } from './workloads.ts';

export const PLACING_EVERYTHING = { rules: { 'pod-os-label': 'enforce', 'daemonset-os-label': 'enforce' } };

const many = <T>(length: number, make: (index: number) => T): T[] => Array.from({ length }, (_, index) => make(index));
const DEFAULT_TOLERATIONS = ['not-ready', 'unreachable'].map((state) => ({
  key: `node.kubernetes.io/${state}`,
  operator: 'Exists',
  effect: 'NoExecute',
  tolerationSeconds: 300,
}));

/** The ReplicaSet of the Pods below, which the rule reads. */
const REPLICA_SET = {
  apiVersion: 'apps/v1',
  kind: 'ReplicaSet',
  metadata: { name: 'web', namespace: 'default', uid: 'uid-of-web' },
};

function podOf(index: number, more: object = {}) {
  const { spec } = defaultedJob('', { variables: index % 12, pod: { tolerations: DEFAULT_TOLERATIONS, ...more } }).spec
    .template;
  const ownerReferences = [
    { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'web', uid: 'uid-of-web', controller: true },
  ];
  const metadata = { generateName: 'web-', namespace: 'default', labels: { app: 'web' }, ownerReferences };
  return managed({ apiVersion: 'v1', kind: 'Pod', metadata, spec });
}

function daemonSetOf(index: number) {
  const { metadata, spec } = defaultedJob(`agent-${index}`, {
    variables: index % 12,
    pod: { tolerations: [{ operator: 'Exists' }] },
  });
  const labels = { app: 'agent' };
  const template = { metadata: { labels }, spec: spec.template.spec };
  return managed(
    { apiVersion: 'apps/v1', kind: 'DaemonSet', metadata, spec: { selector: { matchLabels: labels }, template } },
    index % 2 === 0,
  );
}

function everyTermOnLinux({ spec }): boolean {
  const { nodeSelectorTerms } = spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution;
  return nodeSelectorTerms.every(({ matchExpressions }) => matchExpressions.at(-1).key === OS);
}

function creates(name: string, make: (index: number) => object, isRight: Workload['isRight'] = onLinux): Workload {
  return { name, phase: 'mutate', reviews: varied((index) => sent(make(index))), expected: MUTATED, isRight };
}

const jobs = (name: string, shape: object): Workload =>
  creates(`Job create, ${name}`, (index) => managed(defaultedJob(`job-${index}`, shape)));
const terms = (length: number): object => ({
  affinity: requiredAffinity(
    ...many(length, (n) => [
      { key: 'disk', operator: 'In', values: ['ssd', `kind-${n}`] },
      { key: `feature-${n}`, operator: 'DoesNotExist' },
    ]),
  ),
});

export const ALL_WORKLOADS: Workload[] = [
  ...JOB_CREATES,
  ...OTHER_WRITES,
  creates('Pod create', (index) => podOf(index), everyTermOnLinux),
  creates('Pod create, 10 affinity terms', (index) => podOf(index, terms(10)), everyTermOnLinux),
  creates('DaemonSet create', daemonSetOf),
  jobs('30 containers', { containers: 30 }),
  jobs('300 env entries', { variables: 300 }),
  jobs('40 tolerations', {
    pod: {
      tolerations: many(40, (n) => ({ key: `team-${n}`, operator: 'Equal', value: 'yes', effect: 'NoSchedule' })),
    },
  }),
  jobs('20 affinity terms', { pod: terms(20) }),
];

/** With every OS rule on, and records sealed as they are in a cluster. */
export function startForAllWorkloads(nodeFlags: string[] = []) {
  return startUsher([...FACTS, REPLICA_SET], nodeFlags, [
    ...configFlag(PLACING_EVERYTHING),
    '--audit-key',
    signingKeyFile(),
  ]);
}
