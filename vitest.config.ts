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

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/harness/global-setup.ts',
    // A control plane keeps most of a core busy, and much of a test is waiting.
    maxWorkers: 3,
    // Keeps the many Go programs from each spinning on every core.
    env: { GOMAXPROCS: '1' },
    // No test mocks a module, so files can share a process and what it has loaded.
    isolate: false,
    sequence: { sequencer: SlowestFirst },
    testTimeout: 90_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 20_000, interval: 100 } },
  },
});
