import { defineConfig } from 'vitest/config';

// No global setup: the run that started this one has built the product, and its other tests are using that build.
export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    reporters: ['verbose'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 20_000, interval: 100 } },
  },
});
