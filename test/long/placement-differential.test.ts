// USHER_TEST_WORKLOADS sets how many workloads are generated, and USHER_TEST_SEED the first cluster's seed.

import { expect, test } from 'vitest';
import { VERSIONS } from '../harness/programs.ts';
import { runDifferential } from '../placement/generated/differential.ts';
import { describeStage } from '../placement/stage.ts';

const PER_CLUSTER = 40;
const workloads = Number(process.env.USHER_TEST_WORKLOADS ?? 320);
const firstSeed = Number(process.env.USHER_TEST_SEED ?? 100);
const seeds = Array.from({ length: Math.ceil(workloads / PER_CLUSTER) }, (_, index) => firstSeed + index);

for (const version of VERSIONS) {
  describeStage('generated clusters', version, (stage) => {
    test(
      `of ${workloads} workloads, none is stranded or left on Windows without cause`,
      async () => {
        const { counts, faults } = await runDifferential(stage, seeds, PER_CLUSTER);
        console.table(counts);
        expect(faults.join('\n')).toBe('');
        // The run must have had something to prevent. The scheduler breaks ties at random, so this is one in 20 or so.
        expect(counts['on Linux, and on Windows without us']).toBeGreaterThan(workloads / 100);
      },
      seeds.length * 120_000,
    );
  });
}
