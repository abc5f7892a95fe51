import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { NODEGROUP_STATUSES } from '../test/fixtures/real-writes.ts';
import { mutate, storedOperation } from '../test/harness/engine.ts';
import { node, nodeGroup, OS, taskGroup } from '../test/harness/objects.ts';
import { UPSTREAM } from '../test/harness/paths.ts';
import { defaultedJob, managed, sent } from './as-sent.ts';

const VARIANTS = 40;
const CAPTURED = join(UPSTREAM, '../reviews');
export const MUTATED = '"outcome":"mutated"';
export const ALLOWED = '"allowed":true';

export interface Workload {
  name: string;
  phase: 'mutate' | 'validate';
  /** Sent in turn. */
  reviews: string[];
  /** Text that every answer under load must hold. */
  expected: string;
  isRight(patched, response): boolean;
}

export const varied = <T>(make: (index: number) => T): T[] =>
  Array.from({ length: VARIANTS }, (_, index) => make(index));
export const onLinux = ({ spec }): boolean => spec.template.spec.nodeSelector?.[OS] === 'linux';
const untouched = (_, { allowed, patch }): boolean => allowed && !patch;

export const FACTS: object[] = [
  node('control', 'linux', { labels: { 'node-role.kubernetes.io/control-plane': '' } }),
  node('linux', 'linux', { labels: { disk: 'ssd' } }),
  node('windows', 'windows'),
  ...varied((index) => storedOperation(`op${index}`, index % 4 ? undefined : { renewCertificates: {} })),
];

export const USES_CAPTURED_REVIEWS: boolean = existsSync(CAPTURED);

/** Reviews captured from an API server where they are at hand, else built to the same sizes. */
export const JOB_CREATES: Workload[] = [
  { file: 'small', object: managed(defaultedJob('hello')) },
  { file: 'typical', object: managed(defaultedJob('migrate', { variables: 22 }), true) },
  { file: 'large', object: managed(defaultedJob('pipeline', { containers: 6, variables: 145 }), true) },
].map(({ file, object }) => ({
  name: 'Job create',
  phase: 'mutate',
  reviews: [USES_CAPTURED_REVIEWS ? readFileSync(join(CAPTURED, `job-${file}.json`), 'utf8').trim() : sent(object)],
  expected: MUTATED,
  isRight: onLinux,
}));

const jobs = varied((index) =>
  managed(
    defaultedJob(`job-${index}`, { variables: index % 12, pod: index % 3 ? {} : { nodeSelector: { disk: 'ssd' } } }),
    index % 2 === 0,
  ),
);
const groups = varied((index) => {
  const name = `op${index}-${['01-renew-cp', '01-upgrade-cp-1', '02-upgrade-w', '07-extra'][index % 4]}`;
  return managed(
    taskGroup(name, { owner: `op${index}`, kind: index % 3 ? 'RuntimeTaskGroup' : 'TaskGroup' }),
    index % 2 === 0,
  );
});
const store = (objects) =>
  Promise.all(objects.map(async (object) => (await mutate(object, { objects: FACTS })).object));
const [storedJobs, storedGroups] = [await store(jobs), await store(groups)];

const FAULTS = [
  { ready: 900 },
  { standby: -1 },
  { kubernetesVersion: 'next' },
  { conditionSummary: { ready: 'False' } },
];
function statusWrites(fault: (index: number) => object): string[] {
  const statuses = NODEGROUP_STATUSES.CloudEphemeral;
  return varied((index) => {
    const group = managed(nodeGroup(`pool-${index}`));
    const [before, after] = [index, index + 1].map((each) => statuses[each % statuses.length]);
    return sent(
      { ...group, status: { ...after, ...fault(index) } },
      { subResource: 'status', oldObject: { ...group, status: before } },
    );
  });
}

export const OTHER_WRITES: Workload[] = [
  {
    name: 'Job create, varied',
    phase: 'mutate',
    reviews: jobs.map((object) => sent(object)),
    expected: MUTATED,
    isRight: onLinux,
  },
  {
    name: 'Job update, nothing to restore',
    phase: 'mutate',
    reviews: storedJobs.map((oldObject) =>
      sent({ ...oldObject, metadata: { ...oldObject.metadata, labels: { seen: 'yes' } } }, { oldObject }),
    ),
    expected: ALLOWED,
    isRight: untouched,
  },
  {
    name: 'Job update, restored',
    phase: 'mutate',
    reviews: jobs.map((object, index) => sent(object, { oldObject: storedJobs[index] })),
    expected: MUTATED,
    isRight: onLinux,
  },
  {
    name: 'TaskGroup create, filled',
    phase: 'mutate',
    reviews: groups.map((object) => sent(object)),
    expected: MUTATED,
    isRight: ({ metadata, spec }) =>
      metadata.ownerReferences[0].uid.startsWith('uid-of-op') && spec.selector.matchLabels.team === 'infra',
  },
  {
    name: 'TaskGroup create, validated',
    phase: 'validate',
    reviews: storedGroups.map((object) => sent(object)),
    expected: ALLOWED,
    isRight: untouched,
  },
  {
    name: 'NodeGroup status, admitted',
    phase: 'validate',
    reviews: statusWrites(() => ({})),
    expected: ALLOWED,
    isRight: untouched,
  },
  {
    name: 'NodeGroup status, denied',
    phase: 'validate',
    reviews: statusWrites((index) => FAULTS[index % FAULTS.length]),
    expected: '"code":403',
    isRight: (_, { allowed, status }) => !allowed && status.message.startsWith('nodegroup-status: status.'),
  },
];

export function kilobytesOf({ reviews }: Workload): number {
  return Math.round(reviews.reduce((sum, review) => sum + review.length, 0) / reviews.length / 1000);
}
