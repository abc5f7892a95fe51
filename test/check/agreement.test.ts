// What `check --output yaml` prints, against what a real API server with the webhook stores.

import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { create, createNodes, describeCluster, get } from '../harness/cluster-suite.ts';
import {
  collectionPath,
  job,
  node,
  nodeGroup,
  OS,
  objectPath,
  operation,
  requiredAffinity,
  taskGroup,
} from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { NEW } from '../harness/programs.ts';
import { installCrds, type Serving, startWebhook } from '../harness/usher.ts';
import { check, example, objectsOf, recordsIn, saved } from './support.ts';

type Stored = ReturnType<typeof objectsOf>;

const oneOf = fc.constantFrom;

function some<T extends object>(fields: { [K in keyof T]: fc.Arbitrary<T[K]> }) {
  return fc.record(fields, { requiredKeys: [], noNullPrototype: true });
}

const jobs = fc
  .record({
    pod: some({
      nodeSelector: oneOf(null, {}, { pool: 'a' }, { pool: 'none' }, { [OS]: 'windows' }),
      affinity: oneOf(null, {}, requiredAffinity([{ key: 'pool', operator: 'Exists' }])),
      tolerations: oneOf([], [{ key: 'gpu', operator: 'Exists' }], [{ key: 'os', value: 'windows' }]),
    }),
    metadata: some({
      namespace: oneOf('default', 'kube-system', 'kube-usher', 'pinned', 'ci-1'),
      annotations: oneOf(
        null,
        { 'kube-usher.io/os': 'windows' },
        { 'kube-usher.io/os': 'none' },
        { 'kube-usher.io/owner': 'Operation/upgrade' },
      ),
    }),
    spec: oneOf({}, { manualSelector: true, selector: { matchLabels: { a: '01', b: 'true', c: '' } } }),
  })
  .map((parts) => job('', parts.metadata.namespace?.match(/^(ci-1|kube-usher)/) ? { ...parts, spec: {} } : parts));

const groups = fc
  .record({
    kind: oneOf('TaskGroup', 'RuntimeTaskGroup'),
    owner: oneOf('', 'upgrade'),
    metadata: some({
      annotations: oneOf(null, { 'kube-usher.io/nodes': 'workers' }, { 'kube-usher.io/nodes': 'all?' }),
    }),
    spec: some({
      selector: oneOf(null, {}, { matchLabels: { team: 'no' } }),
      nodeSelector: oneOf(null, {}, { matchLabels: { pool: 'a' } }),
      nodeFilter: oneOf('', 'Tail', 'tail'),
    }),
  })
  .map((parts) => taskGroup('', parts));

function generated(prefix: string, numRuns: number) {
  return fc
    .sample(fc.oneof(jobs, groups), { seed: 5, numRuns })
    .map((object, index) => ({ ...object, metadata: { ...object.metadata, name: `${prefix}-${index}` } }));
}

/** Leaves out what is empty, which the API server may or may not keep. */
function pruned(value: unknown): unknown {
  if (typeof value !== 'object' || Array.isArray(value)) return value;
  const fields = Object.entries(value ?? {}).map(([key, field]) => [key, pruned(field)]);
  const kept = fields.filter(
    ([key, field]) => field !== undefined && !/controller-uid|job-name|last-applied|job-tracking/.test(`${key}`),
  );
  return kept.length ? Object.fromEntries(kept) : undefined;
}

function ourFields({ kind, metadata, spec }: Stored) {
  const { name, annotations, ownerReferences, labels } = metadata;
  const { nodeSelector, affinity } = spec.template?.spec ?? {};
  const group = kind !== 'Job' && {
    labels,
    selector: spec.selector,
    nodes: spec.nodeSelector,
    filter: spec.nodeFilter || undefined,
  };
  return pruned({
    name,
    annotations,
    ownerReferences,
    nodeSelector,
    affinity,
    template: spec.template?.metadata?.labels,
    ...group,
  });
}

describeCluster('check agrees with the API server', NEW, (cluster) => {
  let webhook: Serving;
  const live = () => ['--kubeconfig', cluster.kubeconfig, '--config', webhook.config];

  beforeAll(async () => {
    await installCrds(cluster);
    const annotations = { 'scheduler.alpha.kubernetes.io/node-selector': `${OS}=windows` };
    for (const metadata of [{ name: 'pinned', annotations }, { name: 'ci-1' }]) {
      await create(cluster, { apiVersion: 'v1', kind: 'Namespace', metadata });
    }
    await createNodes(cluster, [
      node('cp', 'linux', { labels: { 'node-role.kubernetes.io/controlplane': 'true', pool: 'a' } }),
      node('win', 'windows'),
    ]);
    await create(cluster, objectsOf(example('facts.yaml')).at(-1));
    webhook = await startWebhook(cluster, { settings: { exempt: { namespaces: ['ci-*'] } } });
    const typo = objectsOf(example('taskgroup-typo.yaml'))[0];
    await until('the validating hook', async () => (await send(typo)).status === 403);
  });
  afterAll(() => webhook?.stop());

  function send(object: Stored, serverSide = false) {
    if (!serverSide) return cluster.call('POST', `${collectionPath(object)}?dryRun=All`, { body: object });
    const contentType = 'application/apply-patch+yaml';
    return cluster.call('PATCH', `${objectPath(object)}?dryRun=All&fieldManager=test`, { body: object, contentType });
  }

  test.each([false, true])('on examples and generated objects (server-side: %s)', async (serverSide) => {
    const examples = ['job', 'nodegroup', 'taskgroup', 'taskgroup-typo'].flatMap((name) =>
      objectsOf(example(`${name}.yaml`)),
    );
    const all = [...examples, operation('empty', {}), nodeGroup('plain'), ...generated('g', 120)];
    const args = [...live(), ...(serverSide ? ['--server-side'] : [])];
    const answers: Awaited<ReturnType<typeof send>>[] = [];
    for (const object of all) answers.push(await send(object, serverSide));
    const having = (status: number) => all.filter((_, index) => answers[index].status === status);

    const records = recordsIn((await check(all, [...args, '-o', 'json'])).stdout);
    // Server-side apply keeps a custom resource's nulls, which its schema refuses before the validating hook is called.
    const invalid = having(422).map(({ metadata }) => metadata.name);
    const denied = records.filter(({ allowed, name }) => !allowed && !invalid.includes(name)).map(({ name }) => name);
    expect(denied).toEqual(having(403).map(({ metadata }) => metadata.name));
    expect(denied.length).toBeGreaterThan(5);
    expect(having(201).length).toBeGreaterThan(60);

    const printed = objectsOf((await check(having(201), [...args, '-o', 'yaml'])).stdout);
    const stored = answers.filter(({ status }) => status === 201).map(({ body }) => ourFields(body));
    expect(printed.map(ourFields)).toEqual(stored);
  });

  test('YAML made from files applies, twice, and ends as the plain manifests would', async () => {
    const text = `${example('job.yaml')}---\n${example('taskgroup.yaml')}`;
    const expected = await Promise.all(
      objectsOf(text).map(async (object: Stored) => ourFields((await send(object)).body)),
    );
    const { stdout: nodes } = await cluster.kubectl(['get', 'nodes', '-o', 'yaml']);
    const facts = ['--objects', saved(nodes), '--objects', saved(objectsOf(example('facts.yaml')).at(-1))];
    const { stdout } = await check(text, [...facts, '--cluster-version', NEW, '-o', 'yaml']);
    for (const _ of [1, 2]) expect(await cluster.kubectl(['apply', '-f', '-'], stdout)).toMatchObject({ code: 0 });
    const stored = await Promise.all(objectsOf(text).map((object: Stored) => get(cluster, object)));
    expect(stored.map(ourFields)).toEqual(expected);
  });

  test.each([
    ['apply', [], {}, []],
    ['apply', [], { nodeSelector: null }, ['job-os-label']],
    ['apply', ['--server-side'], {}, []],
  ])('on an update by %s %j of %j', async (verb, flags, pod, restored) => {
    const name = `update-${flags.length}-${restored.length}`;
    await cluster.kubectl([verb, ...flags, '-f', '-'], job(name));
    const old = saved(await get(cluster, job(name)));
    const next = job(name, { pod, metadata: { labels: { edited: 'yes' } } });
    const rules = (records: Stored[]) =>
      records
        .filter((each) => each.name === name && each.operation === 'UPDATE')
        .flatMap(({ changes }) => changes.map(({ rule }: Stored) => rule));

    const checked = await check(next, [...live(), ...flags, '--old', old, '-o', 'json']);
    expect([checked.code, rules(recordsIn(checked.stdout))]).toEqual([0, restored]);
    const { stdout } = await check(next, [...live(), ...flags, '--old', old]);
    expect(stdout).toContain(`Job default/${name} (update): ${restored.length ? 'changed' : 'unchanged'}`);
    expect(await cluster.kubectl([verb, ...flags, '-f', '-'], next)).toMatchObject({ code: 0 });
    await expect.poll(() => rules(webhook.records())).toEqual(restored);
  });
});
