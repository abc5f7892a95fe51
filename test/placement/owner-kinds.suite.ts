import { expect, test } from 'vitest';
import { create } from '../harness/cluster-suite.ts';
import { operation, taskGroup } from '../harness/objects.ts';
import { installCrds } from '../harness/usher.ts';
import type { Stage } from './stage.ts';

export function ownerKindsSuite(stage: Stage) {
  const { cluster } = stage;
  const firstStepOf = (owner: string) => taskGroup(`${owner}-01-upgrade-cp-1`, { owner });

  test("with owners.kinds set to a kind of one's own, a TaskGroup still finds its Operation, or is refused", async () => {
    await installCrds(cluster);
    const { metadata } = await create(cluster, operation('upgrade'));
    await stage.webhook({ owners: { kinds: ['Backup.example.com'] } });
    expect(await create(cluster, firstStepOf('upgrade'))).toMatchObject({
      metadata: { ownerReferences: [{ uid: metadata.uid }] },
      spec: {
        nodeFilter: 'Head',
        nodeSelector: { matchExpressions: [{ key: 'node-role.kubernetes.io/control-plane', operator: 'Exists' }] },
      },
    });
    await expect(create(cluster, firstStepOf('missing'))).rejects.toThrow(/denied the request.*Operation/);
  });
}
