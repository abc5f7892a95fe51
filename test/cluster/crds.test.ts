import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { OUR_CRDS } from '../../src/policy/builtin/crds.ts';
import { create, describeCluster, get } from '../harness/cluster-suite.ts';
import { patched } from '../harness/engine.ts';
import { objectPath, operation } from '../harness/objects.ts';
import { ROOT, scratch } from '../harness/paths.ts';
import { NEW } from '../harness/programs.ts';
import { usher } from '../harness/usher.ts';

describeCluster('usher crds', NEW, (cluster) => {
  const crds = (...args: string[]) =>
    usher(['crds', ...args], { env: { KUBECONFIG: `/nonexistent:${cluster.kubeconfig}` } });
  const states = ({ stdout }) =>
    stdout
      .trim()
      .split('\n')
      .map((line) => line.split(/: |,/)[1]);
  const all = (state: string) => Array(5).fill(state);
  const [operations, nodeGroups] = [OUR_CRDS[0], OUR_CRDS[4]];

  test('status fails until install has created all five, and a second install changes nothing', async () => {
    const before = await crds('status');
    expect([before.code, states(before)]).toEqual([1, all('absent')]);
    expect(states(await crds('install'))).toEqual(all('created'));
    const after = await crds('status');
    expect([after.code, states(after)]).toEqual([0, all('established (ours)')]);
    expect(states(await crds('install', '--from', join(ROOT, 'manifests/crds')))).toEqual(all('unchanged'));
  });

  test('one that is still ours is replaced whole', async () => {
    const dir = scratch();
    writeFileSync(
      join(dir, 'a.yml'),
      JSON.stringify(patched(operations, { op: 'add', path: '/spec/names/shortNames', value: ['op'] })),
    );
    expect(states(await crds('install', '--from', dir))).toEqual(['replaced']);
    expect(states(await crds('install'))[0]).toBe('replaced');
    expect((await get(cluster, operations)).spec.names.shortNames).toBeUndefined();
  });

  test('one that someone changed is named and left, by install and by remove', async () => {
    await cluster.call('PATCH', objectPath(nodeGroups), { body: { spec: { names: { categories: ['theirs'] } } } });
    expect((await crds('install')).stdout).toContain('nodegroups.deckhouse.io: left alone');
    await create(cluster, operation('kept'));
    expect(await crds('remove')).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/nothing was removed: operations\..* --force/),
    });
    expect(states(await crds('status'))).toEqual([...all('established (ours)').slice(1), 'established (not ours)']);
    expect(states(await crds('remove', '--force'))).toEqual([...all('removed').slice(1), 'left alone']);
    expect([await get(cluster, operations), (await get(cluster, nodeGroups)).spec.names.categories]).toEqual([
      undefined,
      ['theirs'],
    ]);
  });

  test('mistakes get a message', async () => {
    expect((await crds('install', '--from', join(ROOT, 'examples/job.yaml'))).stderr).toContain(
      'holds a Job; expected only',
    );
    expect((await crds('status', '--context', 'other')).stderr).toContain('no context "other"');
    expect((await usher(['crds', 'status'])).stderr).toMatch(
      /^usher: no kubeconfig at \/nonexistent; pass --kubeconfig/,
    );
  });
});
