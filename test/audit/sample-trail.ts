// Records made up for tests and the benchmark. The same seed gives the same trail.

import type { AdmissionRecord, EventRecord } from '../../src/audit/record.ts';
import { compile } from '../../src/policy/compile.ts';

export const START = Date.parse('2026-03-02T00:00:00Z');
export const OS_PATH = '/spec/template/spec/nodeSelector/kubernetes.io~1os';

export function seeded(seed: number) {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    const mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    const again = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((again ^ (again >>> 14)) >>> 0) / 2 ** 32;
  };
}

const randomId = seeded(1);

function uuid() {
  const word = () => (Math.floor(randomId() * 2 ** 32) + 2 ** 32).toString(16).slice(1);
  return (word() + word() + word() + word()).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function stamp(seq: number, instance = 'kube-usher-a/1') {
  return {
    v: 1 as const,
    id: uuid(),
    time: new Date(START + seq * 1000).toISOString(),
    instance,
    seq,
    settings: '9f2c01ab',
  };
}

const LABELLED = {
  findings: [
    { rule: 'job-os-label', mode: 'enforce', outcome: 'mutated', reason: 'no OS chosen; 1.34.3 uses kubernetes.io/os' },
  ],
  changes: [{ rule: 'job-os-label', path: OS_PATH, after: 'linux' }],
} satisfies Partial<AdmissionRecord>;

export function call(seq: number, more: Partial<AdmissionRecord> = {}): AdmissionRecord {
  return {
    ...stamp(seq),
    phase: 'mutate',
    requestUid: uuid(),
    user: { username: 'system:serviceaccount:ci:deployer', groups: ['system:serviceaccounts', 'system:authenticated'] },
    operation: 'CREATE',
    dryRun: false,
    kind: 'Job',
    subresource: undefined,
    namespace: 'shop',
    name: `job-${seq}`,
    generateName: undefined,
    uid: undefined,
    clusterVersion: '1.34.3',
    outcome: 'mutated',
    allowed: true,
    ...LABELLED,
    ...more,
  };
}

export function event(
  seq: number,
  kind: EventRecord['event'],
  more: Partial<EventRecord> = {},
  given = {},
): EventRecord {
  const { hash, settings: values } = compile(given);
  return { ...stamp(seq), settings: hash, event: kind, version: '0.1.0', failClosed: false, config: values, ...more };
}

export function jsonLines(records: readonly object[]) {
  return records.map((record) => `${JSON.stringify(record)}\n`).join('');
}

function only(rule: string, mode: 'enforce' | 'warn' | 'audit', outcome: AdmissionRecord['outcome'], reason: string) {
  return { outcome, allowed: outcome !== 'denied', findings: [{ rule, mode, outcome, reason }], changes: [] };
}

const account = (name: string) => ({ username: `system:serviceaccount:${name}`, groups: ['system:serviceaccounts'] });
const proposed = [{ rule: 'job-selector-labels', path: '/spec/template/metadata/labels/app', after: 'reports' }];
const copies = only('job-selector-labels', 'audit', 'would-mutate', "the template lacks the selector's labels");
const validated = { phase: 'validate', namespace: undefined } as const;
const nodeGroup = {
  ...validated,
  kind: 'NodeGroup',
  name: 'workers',
  operation: 'UPDATE',
  subresource: 'status',
  user: account('d8-system:deckhouse'),
};
const taskGroup = { ...validated, kind: 'TaskGroup', name: 'upgrade-03-workers', user: account('ops:runbooks') };

/** Each with the share of all calls that it and those before it make up. */
const STORIES: [number, Partial<AdmissionRecord>][] = [
  [0.64, {}],
  [0.78, only('job-os-label', 'enforce', 'skipped', 'it has chosen an OS')],
  [0.89, { ...copies, findings: copies.findings.map((finding) => ({ ...finding, proposed })) }],
  [
    0.93,
    { ...nodeGroup, ...only('nodegroup-status', 'enforce', 'warned', 'status.upToDate is 6, but status.nodes is 5') },
  ],
  [
    0.96,
    {
      ...nodeGroup,
      ...only(
        'nodegroup-status',
        'enforce',
        'denied',
        'status.ready is 5, but status.nodes is 3; ready cannot exceed nodes',
      ),
    },
  ],
  [
    1,
    {
      ...taskGroup,
      ...only('taskgroup-spec', 'warn', 'would-deny', 'spec.nodeFilter is "head"; expected All, Head or Tail'),
    },
  ],
];
const TEAMS = ['shop', 'billing', 'analytics', 'search', 'media', 'platform'];
const TASKS = ['migrate', 'nightly-report', 'reindex', 'backup', 'thumbnails', 'export-ledger'];
const DEPLOYERS = ['kube-system:cronjob-controller', 'flux-system:helm-controller', 'ci:deployer', 'argo:workflows'];

/** Two replicas' trail, busier by day. The second loses one record in the middle. */
export function* sampleTrail(count: number, { days = 7, namespaces = TEAMS.length, start = START } = {}) {
  const random = seeded(count);
  const skewed = (size: number) => Math.floor(random() ** 2 * size);
  const replicas = ['kube-usher-7d9c4-x2kqp/5e1f09aa', 'kube-usher-7d9c4-m8wzt/c03b77d1'].map((instance) => ({
    instance,
    seq: 1,
  }));
  for (const { instance } of replicas) yield event(1, 'start', { instance, time: new Date(start).toISOString() });
  for (let index = 0; index < count; index++) {
    const replica = replicas[index % 2] as (typeof replicas)[0];
    if (index === (Math.floor(count / 2) | 1)) replica.seq++;
    const even = (index / count) * days;
    const time = new Date(start + 1 + (even + Math.sin(even * 2 * Math.PI) / 10) * 86_400_000).toISOString();
    const team = skewed(namespaces);
    const draw = random();
    yield call(++replica.seq, {
      instance: replica.instance,
      time,
      namespace: TEAMS[team] ?? `team-${team}`,
      name: `${TASKS[skewed(TASKS.length)]}-${29_540_000 + index}`,
      user: account(DEPLOYERS[skewed(DEPLOYERS.length)] as string),
      dryRun: random() < 0.03,
      ...STORIES.find(([share]) => draw < share)?.[1],
    });
  }
}
