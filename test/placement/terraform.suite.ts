// The real OpenTofu with the real Kubernetes provider, on main.tf.

import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { get } from '../harness/cluster-suite.ts';
import { scratch } from '../harness/paths.ts';
import { run } from '../harness/processes.ts';
import { available, condaBin } from '../harness/programs.ts';
import { LINUX, MIXED } from './mixed-cluster.ts';
import { outcomesOf } from './outcomes.ts';
import { EVERY_KIND, type Stage } from './stage.ts';
import { workload } from './workloads.ts';

const bin = condaBin('opentofu-1.11.5', ['opentofu=1.11.5', 'terraform-provider-kubernetes=3.1.0'], true);
const hasTofu = available(bin, 'OpenTofu', 'install micromamba, mamba or conda');

const MIGRATION = workload('Job', 'tf-migration');
const PLACED = [
  MIGRATION,
  workload('Deployment', 'tf-web'),
  workload('Job', 'tf-plain-report'),
  workload('Job', 'tf-pooled-report'),
];

export function terraformSuite(stage: Stage) {
  const { cluster } = stage;

  describe.runIf(hasTofu)('OpenTofu', () => {
    const dir = scratch();

    async function tofu(...args: string[]) {
      const env = {
        TF_CLI_CONFIG_FILE: join(dir, 'tofurc'),
        CHECKPOINT_DISABLE: '1',
        TF_VAR_kubeconfig: cluster.kubeconfig,
      };
      const { code, stdout, stderr } = await run(join(bin, 'tofu'), [...args, '-no-color', '-input=false'], {
        cwd: dir,
        env,
      });
      expect(code, stdout + stderr).toBe(0);
      return stdout;
    }

    beforeAll(async () => {
      await stage.reset(MIXED);
      await stage.webhook(EVERY_KIND);
      copyFileSync(new URL('main.tf', import.meta.url), join(dir, 'main.tf'));
      const mirror = `filesystem_mirror { path = ${JSON.stringify(join(bin, '../plugins'))} }`;
      writeFileSync(join(dir, 'tofurc'), `provider_installation {\n  ${mirror}\n}\n`);
      await tofu('init');
    });

    test('after an apply the pods are on Linux, and the plan is empty', async () => {
      await tofu('apply', '-auto-approve');
      expect((await outcomesOf(cluster, PLACED)).map(({ nodes }) => nodes)).toEqual(PLACED.map(() => [LINUX]));
      expect(await tofu('plan', '-detailed-exitcode')).toContain('No changes.');
    });

    test('a new label runs no Job again', async () => {
      const { uid } = (await get(cluster, MIGRATION)).metadata;
      expect(await tofu('apply', '-auto-approve', '-var=release=2')).toContain('0 added, 3 changed, 0 destroyed');
      expect((await get(cluster, MIGRATION)).metadata).toMatchObject({ uid, labels: { release: '2' } });
    });
  });
}
