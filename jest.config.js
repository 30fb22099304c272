import { availableParallelism } from 'node:os';

const common = {
  testEnvironment: '<rootDir>/test/environment.js',
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  transform: {
    '\\.ts$': [
      'ts-jest',
      {
        useESM: true,
        tsconfig: { target: 'ES2023', module: 'ESNext', isolatedModules: true, esModuleInterop: true, rootDir: '.' },
      },
    ],
  },
};

export default {
  testSequencer: '<rootDir>/test/sequencer.js',
  testTimeout: 60_000,
  // Jest's default would leave one of two cores idle.
  maxWorkers: Math.max(2, availableParallelism() - 1),
  projects: [
    {
      ...common,
      displayName: 'unit',
      testMatch: ['<rootDir>/test/**/*.test.ts'],
      testPathIgnorePatterns: ['/test/(integration|browser)/'],
    },
    { ...common, displayName: 'integration', testMatch: ['<rootDir>/test/{integration,browser}/**/*.test.ts'] },
  ],
};
