// The steps under "PostgreSQL" in docs/install.md.

import { expect, onTestFinished, test } from 'vitest';
import { hasPostgres, usePostgres } from '../audit/postgres.ts';
import { describeCluster } from '../harness/cluster-suite.ts';
import { helmProgram, NEW } from '../harness/programs.ts';
import { loopbackPair } from '../harness/serving-pair.ts';
import { usher } from '../harness/usher.ts';
import { auditPod } from '../install/support/audit-pod.ts';
import {
  encoded,
  helmInstall,
  runDeployment,
  secretPath,
  succeeds,
  untilCalled,
} from '../install/support/installation.ts';
import { expectTrail, keyringFile, linesWrittenBy, underSteadyWrites } from '../install/support/steady-writes.ts';

const OLD_VOLUME = {
  extraVolumes: [{ name: 'old', persistentVolumeClaim: { claimName: 'kube-usher-audit' } }],
  extraVolumeMounts: [{ name: 'old', mountPath: '/old' }],
};

describeCluster('moving from the default volume to PostgreSQL', NEW, (cluster) => {
  const postgres = usePostgres({ tls: true });

  test.skipIf(!helmProgram() || !hasPostgres)('needs the private CA, and keeps a trail that verifies', async () => {
    await helmInstall(cluster);
    const audit = await auditPod(cluster);
    const deployment = await runDeployment(cluster, audit.address);
    onTestFinished(() => Promise.all([deployment.stop(), audit.stop('SIGKILL')]));
    await Promise.all([deployment.startPod(), audit.start()]);
    await untilCalled(cluster);

    const url = await postgres.newDatabase();
    const data = encoded({ url: `${url}?sslmode=verify-full`, 'ca.crt': (await loopbackPair()).ca });
    await cluster.call('POST', secretPath(''), { body: { metadata: { name: 'usher-audit' }, data } });
    async function upgrade(values: object) {
      await helmInstall(cluster, { auditStore: { secretName: 'usher-audit', ...values } });
      await audit.stop();
      await audit.start();
    }
    await underSteadyWrites(cluster, async () => {
      await upgrade({});
      await expect.poll(audit.metrics).toContain('usher_audit_store_up 0');
      await upgrade({ caSecretName: 'usher-audit', ...OLD_VOLUME });
      await expect.poll(audit.metrics).toContain('usher_audit_store_up 1');
    });

    const saved = await succeeds(audit.exec('audit list --store /old/audit.db --events --dry-runs -o json'.split(' ')));
    await succeeds(audit.exec(['audit', 'import', '--file', '-'], saved));
    await expectTrail(['--store', url], linesWrittenBy(deployment.all));
    await succeeds(usher(['audit', 'verify', '--store', url, '--key', await keyringFile(cluster)]));
  });
});
