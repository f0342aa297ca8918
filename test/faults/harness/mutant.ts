import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { packageFile } from '../../../controlplane/system/package-files.js';
import { afterRun } from '../../support/cleanup.js';

export interface Mutation {
  /** Within dist/. */
  file: string;
  replace: string;
  by: string;
}

/** Makes a copy of the built server with one line changed, and gives its entry point. */
export function buildMutant({ file, replace, by }: Mutation) {
  const root = fs.mkdtempSync(path.join(os.tmpdir(), 'cozy-apiserver-mutant-'));
  afterRun(() => fs.rmSync(root, { recursive: true, force: true }));
  for (const name of ['dist', 'package.json']) fs.cpSync(packageFile(name), path.join(root, name), { recursive: true });
  fs.symlinkSync(packageFile('node_modules'), path.join(root, 'node_modules'));

  const target = path.join(root, 'dist', file);
  const parts = fs.readFileSync(target, 'utf8').split(replace);
  if (parts.length !== 2) {
    throw new Error(`dist/${file} has "${replace}" ${parts.length - 1} times, not once: update this mutation`);
  }
  fs.writeFileSync(target, parts.join(by));
  return path.join(root, 'dist/cmd/main.js');
}
