// The real controllers make the pods, and the real scheduler binds them. The suites share one control plane.

import { expect, test } from 'vitest';
import { NEW } from '../harness/programs.ts';
import { callsSuite } from './calls.suite.ts';
import { evidenceSuite } from './evidence.suite.ts';
import { exportsSuite } from './exports.suite.ts';
import { runDifferential } from './generated/differential.ts';
import { neighboursSuite } from './neighbours.suite.ts';
import { ownerKindsSuite } from './owner-kinds.suite.ts';
import { queueSuite } from './queue.suite.ts';
import { rolloutsSuite } from './rollouts.suite.ts';
import { describeStage } from './stage.ts';
import { terraformSuite } from './terraform.suite.ts';

export function describePlacement(version: string) {
  describeStage('placement', version, (stage) => {
    evidenceSuite(stage);
    exportsSuite(stage);
    neighboursSuite(stage);
    rolloutsSuite(stage);
    terraformSuite(stage);
    ownerKindsSuite(stage);
    // 1.21 has neither suspended Jobs nor matchConditions.
    if (version === NEW) {
      queueSuite(stage);
      callsSuite(stage);
    }

    test('of 30 generated workloads, none is stranded or left on Windows without cause', async () => {
      const { counts, faults } = await runDifferential(stage, [4], 30);
      expect(faults.join('\n')).toBe('');
      expect(counts['on Linux, and on Windows without us']).toBeGreaterThan(0);
    });
  });
}
