// One copy of the transparency matrix: creates its cells era by era, then plays each client's steps over them.

import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLIENTS, type Client, SUBJECTS } from '../fixtures/matrix.ts';
import { create, get } from './cluster-suite.ts';
import type { ControlPlane } from './control-plane.ts';
import { patched } from './engine.ts';
import { collectionPath, objectPath, operation } from './objects.ts';
import { scratch } from './paths.ts';
import { until } from './processes.ts';

const isHelm = ({ creates }: Client) => creates[0] === 'helm';

/** The API server refuses to replace a Job whose manifest lacks its selector. */
function replaceable(manifest) {
  const labels = { run: manifest.metadata.name };
  if (manifest.kind !== 'Job') return manifest;
  const template = { ...manifest.spec.template, metadata: { labels } };
  return { ...manifest, spec: { ...manifest.spec, manualSelector: true, selector: { matchLabels: labels }, template } };
}

function cellsOf(run: string) {
  return Object.entries(CLIENTS).flatMap(([clientName, client], row) =>
    Object.entries(SUBJECTS).flatMap(([subjectName, subject], column) => {
      if (subject.namedBy && client.creates[0] !== 'create') return [];
      const id = `${run}-${row}-${column}x`;
      const manifest = client.replaces && !subject.namedBy ? replaceable(subject.manifest(id)) : subject.manifest(id);
      const era = subject.era ?? 'now';
      return [
        { id, clientName, client, subjectName, subject, era, manifest, release: `${run}-${row}-${era}`, result: 'ok' },
      ];
    }),
  );
}

export type Cell = ReturnType<typeof cellsOf>[number];

function groupBy<T>(items: T[], key: (item: T) => string) {
  return [...new Set(items.map(key))].map((each) => items.filter((item) => key(item) === each));
}

/** Even with no webhook, a second server-side apply moves the version and a manager's time. */
function contentOf(object: unknown, ...alsoIgnored: string[]) {
  const ignored = ['resourceVersion', 'time', ...alsoIgnored];
  return JSON.stringify(object, (key, value) => (ignored.includes(key) ? undefined : value));
}

function fail(cells: Cell[], how: string) {
  for (const cell of cells) if (cell.result === 'ok') cell.result = how;
}

/** The older kubectl also shows `managedFields`: its times, which any apply moves, and its claims. */
const CHANGED_LINES = {
  'shows a diff': /^[-+] (?! *(time:|f:|\.:))/m,
  'shows only claims': /^[-+] +f:/m,
};

function failDiffering(cells: Cell[], diff: string) {
  const files = diff.split(/^diff /m);
  for (const [how, line] of Object.entries(CHANGED_LINES)) {
    const shown = cells.filter(({ id }) => files.some((file) => file.includes(id) && line.test(file)));
    fail(shown, how);
  }
}

async function kubectl(cluster: ControlPlane, args: string[], cells: Cell[]) {
  const { code, stdout } = await cluster.kubectl(
    [...args, '-f', '-'],
    cells.map(({ manifest }) => manifest),
  );
  if (!code) return;
  if (args[0] !== 'diff')
    return fail(
      cells.filter(({ id }) => !stdout.includes(id)),
      'fails',
    );
  if (code === 1) return failDiffering(cells, stdout);
  // One error ends a diff of many objects.
  if (cells.length === 1) return fail(cells, 'fails');
  for (const half of [cells.slice(0, cells.length / 2), cells.slice(cells.length / 2)])
    await kubectl(cluster, args, half);
}

async function helm(cluster: ControlPlane, verb: string, cells: Cell[]) {
  const [{ release, client }] = cells;
  const chart = scratch();
  mkdirSync(join(chart, 'templates'));
  writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: matrix\nversion: 1.0.0\n');
  for (const { id, manifest } of cells) {
    const annotations = { ...manifest.metadata.annotations, 'example.com/made-by': verb };
    writeFileSync(
      join(chart, 'templates', `${id}.yaml`),
      JSON.stringify(patched(manifest, { op: 'add', path: '/metadata/annotations', value: annotations })),
    );
  }
  const args = verb === 'rollback' ? ['1'] : [chart, '--disable-openapi-validation'];
  const { code, stderr } = await cluster.helm([verb, release, ...args, ...client.creates.slice(1)]);
  const named = cells.filter(({ id }) => stderr.includes(id));
  if (code && !named.length) throw new Error(stderr);
  if (code) fail(named, 'fails');
}

async function createUnnamed(cluster: ControlPlane, { id, subject, manifest }: Cell) {
  if (subject.namedBy === 'server') return create(cluster, { ...manifest, metadata: { generateName: `${id}-` } });
  const spec = { schedule: '@yearly', jobTemplate: { metadata: { labels: { cell: id } }, spec: manifest.spec } };
  const cronJob = await create(cluster, { apiVersion: 'batch/v1', kind: 'CronJob', metadata: { name: id }, spec });
  // A missed run makes the controller start one at once.
  const lastScheduleTime = new Date(Date.now() - 370 * 86_400_000).toISOString();
  await cluster.call('PATCH', `${objectPath(cronJob)}/status`, { body: { status: { lastScheduleTime } } });
  return until(
    "the CronJob's Job",
    async () => (await cluster.call('GET', `${collectionPath(manifest)}?labelSelector=cell=${id}`)).body.items[0],
  );
}

export function matrixRun(cluster: ControlPlane, run: string) {
  const cells = cellsOf(run);
  const storedOf = (some: Cell[]) => Promise.all(some.map(({ manifest }) => get(cluster, manifest)));

  async function step(args: string[], some: Cell[]) {
    if (!isHelm(some[0].client)) return kubectl(cluster, args, some);
    for (const release of groupBy(some, (cell) => cell.release)) await helm(cluster, args[0], release);
  }

  async function play(some: Cell[]) {
    const [{ client }] = some;
    for (const args of client.steps.slice(0, -1)) await step(args, some);
    const before = await storedOf(some);
    await step(client.steps.at(-1), some);
    const after = await storedOf(some);
    if (!client.idempotent) return;
    const changed = (...ignored: string[]) =>
      some.filter((_, index) => contentOf(before[index], ...ignored) !== contentOf(after[index], ...ignored));
    fail(changed('managedFields'), 'changes it');
    fail(changed(), 'changes only claims');
  }

  return {
    cells,
    stored: () => storedOf(cells),
    async create(era: Cell['era']) {
      const due = cells.filter((cell) => cell.era === era);
      for (const { id, subject } of due)
        if (subject.operation)
          await create(cluster, operation(subject.operation(id), undefined, { 'operator.kubeadm.x-k8s.io/uid': id }));
      await Promise.all(
        due
          .filter(({ subject }) => subject.namedBy)
          .map(async (cell) => {
            const { metadata, spec } = await createUnnamed(cluster, cell);
            cell.manifest.metadata.name = metadata.name;
            const template = { ...cell.manifest.spec.template, metadata: spec.template.metadata };
            if (cell.client.replaces) Object.assign(cell.manifest.spec, { selector: spec.selector, template });
          }),
      );
      for (const some of groupBy(
        due.filter(({ subject }) => !subject.namedBy),
        ({ client }) => client.creates.join(),
      )) {
        await step(isHelm(some[0].client) ? ['install'] : some[0].client.creates, some);
      }
    },
    async play() {
      for (const some of groupBy(cells, ({ clientName }) => clientName)) await play(some);
    },
  };
}
