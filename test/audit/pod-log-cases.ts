// These share the control plane of api-server.test.ts.

import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import type { ControlPlane } from '../harness/control-plane.ts';
import { node } from '../harness/objects.ts';
import { scratch, USHER } from '../harness/paths.ts';
import { start, until } from '../harness/processes.ts';
import { usher } from '../harness/usher.ts';
import { startKubelet } from './kubelet.ts';
import { call, event, jsonLines, START } from './sample-trail.ts';
import { parseLines } from './trail-files.ts';
import { startUi } from './ui-server.ts';

const PODS = '/api/v1/namespaces/kube-usher/pods';

function callOf(instance: string, seq: number, second: number) {
  return call(seq, { instance, name: `at-${second}`, time: new Date(START + second * 1000).toISOString() });
}

export function podLogTests(cluster: ControlPlane) {
  describe("the pods' logs", () => {
    let kubelet: Awaited<ReturnType<typeof startKubelet>>;
    const audit = (...args: string[]) => usher(['audit', ...args], { env: { KUBECONFIG: cluster.kubeconfig } });

    async function setRestarts(name: string, restartCount: number) {
      const lastState = restartCount ? { terminated: { exitCode: 137 } } : {};
      const containerStatuses = [
        { name: 'usher', image: 'usher', imageID: '', ready: true, restartCount, state: { running: {} }, lastState },
      ];
      expect(
        (await cluster.call('PATCH', `${PODS}/${name}/status`, { body: { status: { containerStatuses } } })).status,
      ).toBe(200);
    }

    async function addPod(name: string, restarts?: number) {
      const spec = { nodeName: 'worker', containers: ['proxy', 'usher'].map((each) => ({ name: each, image: each })) };
      await cluster.call('POST', PODS, {
        body: { metadata: { name, labels: { 'app.kubernetes.io/name': 'kube-usher' } }, spec },
      });
      if (restarts !== undefined) await setRestarts(name, restarts);
    }

    beforeAll(async () => {
      kubelet = await startKubelet();
      const status = {
        addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
        daemonEndpoints: { kubeletEndpoint: { Port: kubelet.port } },
      };
      await cluster.call('POST', '/api/v1/nodes', { body: { ...node('worker', 'linux'), status } });
      await cluster.call('POST', '/api/v1/namespaces', { body: { metadata: { name: 'kube-usher' } } });
      await cluster.call('POST', '/api/v1/namespaces/kube-usher/serviceaccounts', {
        body: { metadata: { name: 'default' } },
      });
      kubelet.logs.set('a/previous', jsonLines([event(1, 'start', { instance: 'a/1' }), callOf('a/1', 2, 2)]));
      kubelet.logs.set('a', `{"level":"info","msg":"ready"}\n${jsonLines([callOf('a/2', 1, 4)])}`);
      kubelet.logs.set('b', jsonLines([callOf('b/1', 1, 3), callOf('b/1', 2, 5)]));
      await Promise.all([addPod('a', 1), addPod('b', 0), addPod('pending')]);
    });
    afterAll(() => kubelet.stop());

    test("are the default source, merged by time, with a restarted container's too", async () => {
      const { code, stdout, stderr } = await audit('list', '-o', 'json');
      expect(parseLines(stdout).map(({ name }) => name)).toEqual(['at-2', 'at-3', 'at-4', 'at-5']);
      expect([code, stderr]).toEqual([0, expect.stringContaining("the pods' logs go back to 2026-03-02T00:00:01Z")]);
      expect(JSON.parse((await audit('stats', '-o', 'json')).stdout).unstopped).toMatchObject([
        { instance: 'a/1', state: 'ended' },
      ]);
      expect((await audit('import', '--store', join(scratch(), 'audit.db'))).stdout).toContain('Added 5 records');
    });

    test('are followed through new lines, a restart and a new pod, with no record twice', async () => {
      const following = start(process.execPath, [
        USHER,
        'audit',
        'list',
        '--follow',
        '-o',
        'json',
        '--kubeconfig',
        cluster.kubeconfig,
      ]);
      onTestFinished(async () => void (await following.stop()));
      const names = () =>
        parseLines(following.output.stdout)
          .map(({ name }) => name.slice(3))
          .join();
      const follower = await until('a follower', () => kubelet.followers.get('b'), following);
      follower.write(jsonLines([callOf('b/1', 3, 6)]));
      await expect.poll(names).toBe('2,3,4,5,6');

      kubelet.logs.set('b/previous', jsonLines([callOf('b/1', 3, 6), callOf('b/1', 4, 7)]));
      kubelet.logs.set('b', jsonLines([callOf('b/2', 1, 8)]));
      await setRestarts('b', 1);
      kubelet.logs.set('c', jsonLines([callOf('c/1', 1, 9)]));
      await addPod('c', 0);
      await expect.poll(names).toBe('2,3,4,5,6,9');
      follower.end();
      await expect.poll(names).toBe('2,3,4,5,6,9,7,8');
    });

    test('are followed by the page', async () => {
      kubelet.followers.clear();
      const ui = await startUi(['--follow', '--kubeconfig', cluster.kubeconfig]);
      onTestFinished(async () => void (await ui.stop()));
      const get = await ui.signIn();
      (await until('a follower', () => kubelet.followers.get('c'), ui)).write(jsonLines([callOf('c/1', 2, 10)]));
      await expect.poll(async () => (await (await get('records')).json()).entries[0].record.name).toBe('at-10');
    });

    test('that cannot be read fail the command, after the others are given', async () => {
      await addPod('unreachable', 0);
      const { code, stdout, stderr } = await audit('list');
      expect([code, stdout]).toEqual([2, expect.stringContaining('at-2')]);
      expect(stderr).toContain('pod unreachable: could not be read to its end');
      expect((await audit('list', '--webhook-namespace', 'default')).stderr).toContain(
        'no pod in the namespace default has the label',
      );
    });
  });
}
