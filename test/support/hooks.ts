import { runCleanups } from './cleanup.js';
import { runDownloads } from './downloads.js';

export const mochaHooks = {
  beforeAll(this: Mocha.Context) {
    this.timeout(0);
    return runDownloads();
  },
  afterAll: runCleanups,
};
