import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** These start first, so that none of them is left to run alone at the end. */
const SLOWEST_FIRST = [/transparency/, /test\/(install|cluster)\/|package|agreement/, /./];

class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => SLOWEST_FIRST.findIndex((pattern) => pattern.test(moduleId));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

const EVERY_PROJECT = {
  // Keeps the many Go programs from each spinning on every core.
  env: { GOMAXPROCS: '1' },
  // No test mocks a module, so files can share a process and what it has loaded.
  isolate: false,
  testTimeout: 90_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 20_000, interval: 100 } },
};

export default defineConfig({
  test: {
    globalSetup: 'test/harness/global-setup.ts',
    // A control plane keeps most of a core busy, and much of a test is waiting.
    maxWorkers: 3,
    sequence: { sequencer: SlowestFirst },
    projects: [
      { test: { ...EVERY_PROJECT, name: 'main', include: ['test/**/*.test.ts'], exclude: ['test/long/**'] } },
      // Minutes of waiting, or thousands of cases. `npm test` leaves these to `.ci/run`.
      { test: { ...EVERY_PROJECT, name: 'long', include: ['test/long/**/*.test.ts'], testTimeout: 600_000 } },
    ],
  },
});
