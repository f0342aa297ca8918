// Brings dist/ up to date. `npm run build` runs this, and so does mocha before any test that may start the server.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { waitForLock } from '../controlplane/system/lock.js';
import { packageFile } from '../controlplane/system/package-files.js';

const LOCK = 'dist/.lock';
/** Holds the hashes of the inputs and the outputs of the last build that finished. */
const STAMP = 'dist/.inputs';

function filesIn(folder: string): string[] {
  const names = fs.readdirSync(folder, { recursive: true, encoding: 'utf8' });
  return names.map((name) => path.join(folder, name));
}

/** Hashes contents, since a modification time misses a deleted file and one that was moved back into place. */
function hashFiles(files: string[]): string {
  const hash = createHash('sha256');
  for (const file of files.filter((name) => /\.(ts|js|json)$/.test(name)).sort()) {
    hash.update(`${file}\0`).update(fs.readFileSync(file));
  }
  return hash.digest('hex');
}

function hashInputs(): string {
  const { include } = JSON.parse(fs.readFileSync('tsconfig.json', 'utf8')) as { include: string[] };
  const sources = include.filter((folder) => folder !== 'hack').flatMap(filesIn);
  return hashFiles(['package-lock.json', 'tsconfig.json', 'tsconfig.build.json', ...sources]);
}

/** Overwrites dist/ in place and prunes it afterwards. Emptying it first would break a test run in progress. */
function compile(): void {
  const args = ['node_modules/typescript/bin/tsc', '--project', 'tsconfig.build.json', '--listEmittedFiles'];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  if (status !== 0) throw new Error(`tsc failed:\n${stdout.replace(/^TSFILE: .*\n/gm, '')}${stderr}`);
  const emitted = [...stdout.matchAll(/^TSFILE: (.*)/gm)].map(([, file = '']) => path.relative('.', file));
  for (const name of filesIn('dist')) {
    const isNeeded = name === LOCK || emitted.some((file) => file === name || file.startsWith(`${name}/`));
    if (!isNeeded) fs.rmSync(name, { recursive: true, force: true });
  }
}

process.chdir(packageFile('.'));
process.once('exit', await waitForLock(LOCK, (pid) => console.error(`Waiting for process ${pid} to build dist/`)));
const inputs = hashInputs();
if (!fs.existsSync(STAMP) || fs.readFileSync(STAMP, 'utf8') !== inputs + hashFiles(filesIn('dist'))) {
  console.error('Building dist/');
  fs.rmSync(STAMP, { force: true });
  compile();
  // If a file changed meanwhile, dist/ may hold either version of it.
  if (hashInputs() === inputs) fs.writeFileSync(STAMP, inputs + hashFiles(filesIn('dist')));
}
