// The package as users get it: installed outside the checkout, from a tarball and from a git URL.

import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startUi } from './audit/ui-server.ts';
import { describeCluster } from './harness/cluster-suite.ts';
import { ROOT, scratch } from './harness/paths.ts';
import { run, start, until } from './harness/processes.ts';
import { NEW } from './harness/programs.ts';

const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
/** What `npm test` exports would point a nested npm back at the checkout. */
const env = Object.fromEntries(
  Object.keys(process.env)
    .filter((name) => /^npm_(package|lifecycle|config_(local_)?prefix)/.test(name))
    .map((name) => [name, undefined]),
);

async function succeed(cwd: string, program: string, ...args: string[]) {
  const { code, stderr } = await run(program, args, { cwd, env });
  if (code) throw new Error(stderr);
}

/** Packing builds, which must not happen under the tests that are using dist/. */
function copyOfSources() {
  const dir = scratch();
  cpSync(ROOT, dir, {
    recursive: true,
    filter: (path) => !/^(node_modules|dist|\.git|tls\.key)$/.test(basename(path)),
  });
  return dir;
}

const SOURCES = {
  async tarball() {
    const dir = copyOfSources();
    symlinkSync(join(ROOT, 'node_modules'), join(dir, 'node_modules'));
    await succeed(dir, 'npm', 'pack');
    return join(dir, `kube-usher-${version}.tgz`);
  },
  async 'git URL'() {
    const dir = copyOfSources();
    const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
    for (const args of [['init'], ['add', '.'], [...identity, 'commit', '-m', 'test']])
      await succeed(dir, 'git', ...args);
    return `git+file://${dir}`;
  },
};

const homes = Object.fromEntries(Object.keys(SOURCES).map((source) => [source, scratch()]));
const binOf = (source: string) => join(homes[source], 'node_modules/.bin');

beforeAll(async () => {
  for (const [source, make] of Object.entries(SOURCES)) {
    await succeed(homes[source], 'npm', 'install', '--prefix', '.', '--prefer-offline', '--no-audit', await make());
  }
}, 400_000);

describe.each(Object.keys(SOURCES))('installed from a %s', (source) => {
  const [cwd, usher] = [homes[source], join(binOf(source), 'usher')];
  const example = (name: string) => join(cwd, 'node_modules/kube-usher/examples', name);

  test('check works', async () => {
    expect(await run(usher, ['check', example('job.yaml')], { cwd })).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('"linux"'),
    });
  });

  test('the curl line that serve prints gets a patch, and audit ui shows its record from the store', async () => {
    const server = start(
      usher,
      ['serve', '--listen=127.0.0.1:0', '--health-listen=127.0.0.1:0', '--audit-store=audit.db'],
      { cwd },
    );
    onTestFinished(() => server.stop());
    const [curl] = await until('the curl line', () => /^curl .*(?=\n)/m.exec(server.output.stderr), server);
    const { response } = JSON.parse((await run('sh', ['-c', curl], { env: { no_proxy: '127.0.0.1' } })).stdout);
    expect(JSON.parse(atob(response.patch))[0].value).toEqual({ 'kubernetes.io/os': 'linux' });
    expect((await server.stop()).code).toBe(0);

    const ui = await startUi(['--store', join(cwd, 'audit.db')], usher);
    onTestFinished(() => ui.stop());
    expect(await (await fetch(ui.origin)).text()).toContain('<title>');
    expect(await (await (await ui.signIn())('records')).text()).toContain(response.auditAnnotations.id);
  });
});

describeCluster('the installed package', NEW, (cluster) => {
  test.each(Object.keys(SOURCES))('from a %s installs the CRDs as kubectl usher', async (source) => {
    const plugin = { PATH: binOf(source) + delimiter + process.env.PATH, KUBECONFIG: cluster.kubeconfig };
    const { code, stdout } = await run(join(cluster.bin, 'kubectl'), ['usher', 'crds', 'install'], { env: plugin });
    expect([code, stdout.match(/: (created|unchanged)$/gm)?.length]).toEqual([0, 5]);
  });
});
