import { defineConfig } from 'vitest/config';

const MINUTE = 60_000;

/** A suite that needs more than a fresh clone has: a browser, a registry, real models or minutes. */
const heavy = (name, settings) => ({
  test: {
    ...settings,
    name,
    include: [`test/${name}/**/*.test.js`],
    testTimeout: 15 * MINUTE,
    hookTimeout: 15 * MINUTE,
    fileParallelism: false,
  },
});

export default defineConfig({
  test: {
    // The default leaves a core idle, which is half of a small machine.
    maxWorkers: '100%',
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.js'],
          exclude: ['**/node_modules/**', 'test/{arm,browser,engines,models,mutation,package}/**'],
          testTimeout: 2 * MINUTE,
          hookTimeout: 2 * MINUTE,
        },
      },
      heavy('arm'),
      heavy('browser'),
      heavy('engines'),
      heavy('models'),
      heavy('mutation'),
      heavy('package', { globalSetup: 'test/package/install.js' }),
    ],
  },
});
