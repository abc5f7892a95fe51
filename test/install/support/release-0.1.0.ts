// What release 0.1.0 stored, from the fixtures, and the release itself, from git history.

import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { create, createNodes, get } from '../../harness/cluster-suite.ts';
import type { ControlPlane } from '../../harness/control-plane.ts';
import { node, OPERATOR, operation } from '../../harness/objects.ts';
import { ROOT, scratch } from '../../harness/paths.ts';
import { installCrds } from '../../harness/usher.ts';
import { succeeds } from './installation.ts';

const COMMIT = '45e86c1';
const FIXTURES = join(ROOT, 'test/install/0.1.0');

export const OLD_RECORDS = join(FIXTURES, 'records.jsonl');

/** A shallow clone or a source archive has no history, so this skips under CI too. */
export function hasOldRelease() {
  if (spawnSync('git', ['cat-file', '-e', `${COMMIT}^{commit}`], { cwd: ROOT }).status === 0) return true;
  process.stderr.write(`Skipping the upgrade from 0.1.0: commit ${COMMIT} is missing; run git fetch --unshallow.\n`);
  return false;
}

/** Builds it with this checkout's packages, so that nothing is downloaded. */
export function buildOldRelease() {
  const dir = scratch();
  execFileSync('git', ['archive', '--output', join(dir, 'source.tar'), COMMIT], { cwd: ROOT });
  execFileSync('tar', ['-xf', 'source.tar'], { cwd: dir });
  symlinkSync(join(ROOT, 'node_modules'), join(dir, 'node_modules'));
  execFileSync(process.execPath, ['scripts/build.mjs'], { cwd: dir });
  return {
    program: join(dir, 'dist/usher.js'),
    manifests: join(dir, 'manifests'),
    chart: join(dir, 'manifests/chart'),
  };
}

/** Creates what the fixture's objects depend on. Returns each manifest, with the object that 0.1.0 made of it. */
export async function prepareOldObjects(cluster: ControlPlane) {
  await installCrds(cluster);
  const labels = { 'node-role.kubernetes.io/control-plane': '' };
  await createNodes(cluster, [
    node('control', 'linux', { labels }),
    node('linux', 'linux'),
    node('windows', 'windows'),
  ]);
  const owner = operation('upgrade', undefined, {
    [`${OPERATOR}/operation`]: 'upgrade',
    [`${OPERATOR}/uid`]: 'first-run',
  });
  const { uid } = (await create(cluster, owner)).metadata;
  const text = readFileSync(join(FIXTURES, 'objects.yaml'), 'utf8').replaceAll('OPERATION_UID', uid);
  return parseAllDocuments(text).map((document) => document.toJS());
}

/** All that the webhook writes, without what a client adds. */
export function contentOf({ metadata: { name, labels, annotations, ownerReferences }, spec }) {
  const ours = Object.entries(annotations ?? {}).filter(([key]) => key.startsWith('kube-usher.io/'));
  return { name, labels, annotations: Object.fromEntries(ours), ownerReferences, spec };
}

/** Sends the original manifests again with each kubectl command, which must leave the stored objects as they are. */
export async function expectReapplies(cluster: ControlPlane, manifests: object[], commands: string[][]) {
  const stored = () => Promise.all(manifests.map(async (each) => contentOf(await get(cluster, each))));
  const before = await stored();
  for (const command of commands) {
    await succeeds(cluster.kubectl([...command, '-f', '-'], manifests));
    expect(await stored(), command.join(' ')).toEqual(before);
  }
}
