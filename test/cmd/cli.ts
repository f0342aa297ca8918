import { packageFile } from '../../controlplane/system/package-files.js';
import { run, type RunOptions } from '../support/run.js';

export const MAIN = packageFile('dist/cmd/main.js');

export const cli = (args: string[], options?: RunOptions) => run(process.execPath, [MAIN, ...args], options);
