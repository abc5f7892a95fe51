import { expect, test } from 'vitest';
import { describeCluster } from '../harness/cluster-suite.ts';
import { NEW } from '../harness/programs.ts';
import { compareExpressions } from '../policies/expression-oracle.ts';
import { generated } from '../policies/generated.ts';
import { installKinds } from '../policies/manifests.ts';

describeCluster('CEL', NEW, (cluster) => {
  test('5,000 generated expressions load and evaluate as in the API server', async () => {
    await installKinds(cluster);
    for (let seed = 2; seed < 12; seed++) {
      const { expressions, specs } = generated(seed, 500);
      const { differences, counts } = await compareExpressions(cluster, expressions, specs);
      expect.soft(differences).toEqual([]);
      expect(Math.min(...Object.values(counts))).toBeGreaterThan(20);
    }
  });
});
