// The API server's service proxy refuses a pod at a loopback address. So a test of it runs, with its whole control
// plane, in a network namespace that has one more address and no way out.

import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../../harness/paths.ts';
import { run } from '../../harness/processes.ts';
import { available } from '../../harness/programs.ts';

export const POD_IP = '10.244.0.2';

const AS_USER = process.getuid?.() === 0 ? [] : ['--map-current-user', '--keep-caps'];
const SET_UP = `PATH=$PATH:/usr/sbin:/sbin; ip link set lo up && ip address add ${POD_IP}/32 dev lo && exec "$@"`;
const UNSHARE = [...AS_USER, '--net', 'sh', '-c', SET_UP, 'sh'];
const REMEDY = 'on Linux, install util-linux and iproute2, and run as root or allow unprivileged user namespaces';

/** Outside the namespace this is one test, which runs `file` again inside it. There, `defineTests` is called. */
export function inNetworkNamespace(file: string, title: string, defineTests: () => void) {
  if (process.env.USHER_TEST_POD_IP === POD_IP) return defineTests();
  const isAllowed = available(spawnSync('unshare', [...UNSHARE, 'true']).status === 0, 'a network namespace', REMEDY);
  test.skipIf(!isAllowed)(`${title}, in a network namespace`, { timeout: 600_000 }, async () => {
    const config = join(ROOT, 'test/install/support/network-namespace.config.ts');
    const vitest = [process.execPath, join(ROOT, 'node_modules/vitest/vitest.mjs'), 'run', '--config', config, file];
    const env = { USHER_TEST_POD_IP: POD_IP, NO_COLOR: '1' };
    const { code, stdout, stderr } = await run('unshare', [...UNSHARE, ...vitest], { cwd: ROOT, env });
    expect(code, stdout + stderr).toBe(0);
    expect(stdout).toMatch(/Tests +\d+ passed/);
  });
}
