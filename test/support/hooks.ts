import { execFileSync } from 'node:child_process';
import { packageFile } from '../../controlplane/system/package-files.js';
import { runCleanups } from './cleanup.js';
import { runDownloads } from './downloads.js';

export const mochaHooks = {
  async beforeAll(this: Mocha.Context) {
    this.timeout(0);
    const { suites, tests } = this.test!.parent!;
    if ([...suites, ...tests].every(({ file }) => file!.endsWith('.unit.test.ts'))) return;
    // Any other test may start the server, which runs from dist/.
    execFileSync(process.execPath, ['--import', 'tsx', 'hack/build.ts'], { cwd: packageFile('.'), stdio: 'inherit' });
    await runDownloads();
  },
  afterAll: runCleanups,
};
