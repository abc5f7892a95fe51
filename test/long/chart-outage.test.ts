import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { describeCluster } from '../harness/cluster-suite.ts';
import { helmProgram, OLD } from '../harness/programs.ts';
import { auditPod } from '../install/support/audit-pod.ts';
import { claimFolder } from '../install/support/containers.ts';
import { helmInstall, runDeployment, untilCalled } from '../install/support/installation.ts';
import { expectTrail, linesWrittenBy, underSteadyWrites } from '../install/support/steady-writes.ts';

const OUTAGE_SECONDS = 120;

describeCluster('an outage of the audit pod', OLD, (cluster) => {
  test.skipIf(!helmProgram())('of two minutes fails no write, shows in the metrics, and loses no record', async () => {
    await helmInstall(cluster, { failClosed: true });
    const audit = await auditPod(cluster);
    const deployment = await runDeployment(cluster, audit.address);
    onTestFinished(() => Promise.all([deployment.stop(), audit.stop('SIGKILL')]));
    await Promise.all([deployment.startPod(), deployment.startPod(), audit.start()]);
    await untilCalled(cluster);

    async function readings(metric: string) {
      const texts = await Promise.all(deployment.all.map((pod) => pod.metrics()));
      return texts.map((text) => Number(text.split(`\n${metric}{sink="service"} `)[1].split('\n')[0]));
    }
    const names = await underSteadyWrites(cluster, async (moreWrites) => {
      await audit.stop('SIGKILL');
      await moreWrites();
      await sleep(OUTAGE_SECONDS * 1000);
      expect(Math.max(...(await readings('usher_audit_pending_age_seconds')))).toBeGreaterThanOrEqual(OUTAGE_SECONDS);
      expect(Math.max(...(await readings('usher_audit_pending_records')))).toBeGreaterThan(50);
      await audit.start();
    });

    const store = join(claimFolder(cluster, 'kube-usher-audit'), 'audit.db');
    await expectTrail(['--store', store], linesWrittenBy(deployment.all));
    const recorded = deployment.all.flatMap((pod) => pod.records()).filter(({ dryRun }) => !dryRun);
    expect(recorded.map(({ name }) => name).sort()).toEqual(names.sort());
    await expect.poll(() => readings('usher_audit_pending_records')).toEqual([0, 0]);
    expect(await readings('usher_audit_dropped_total')).toEqual([0, 0]);
  });
});
