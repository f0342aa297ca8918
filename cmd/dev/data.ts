import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { tryLock } from '../../controlplane/system/lock.js';
import { dataFolder } from '../../controlplane/system/user-folders.js';

/** Gives each set of manifests a data folder of its own, whatever their order or the spelling of their paths. */
export function dataDirectoryFor(manifests: string[], env: NodeJS.ProcessEnv): string {
  const paths = [...new Set(manifests.map((location) => fs.realpathSync(location)))].sort();
  const digest = createHash('sha256').update(JSON.stringify(paths)).digest('hex').slice(0, 12);
  return path.join(dataFolder(env), 'dev', paths.length > 0 ? `manifests-${digest}` : 'default');
}

/** Locks the directory until this process ends. Removes the last start's logs, or with `reset` all its data. */
export function claimDataDirectory(directory: string, reset: boolean): void {
  const lock = `${directory}.lock`;
  const attempt = tryLock(lock);
  if ('heldBy' in attempt) {
    throw new Error(
      `another dev (process ${attempt.heldBy}) is using ${directory}.\n` +
        `Stop it first, or set XDG_DATA_HOME to give this one other data. If that process is no dev, remove ${lock}.`,
    );
  }
  process.once('exit', attempt.release);
  fs.rmSync(reset ? directory : path.join(directory, 'logs'), { recursive: true, force: true });
}

/** A new directory that is removed when this process ends. */
export function throwAwayDirectory(): string {
  const directory = fs.mkdtempSync(path.resolve(os.tmpdir(), 'cozy-apiserver-run-'));
  process.once('exit', () => fs.rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** kube-apiserver's port at the last start. It is used again, so that commands printed then still work. */
export function lastPort(directory: string): number | undefined {
  const file = path.join(directory, 'port');
  return fs.existsSync(file) ? Number(fs.readFileSync(file, 'utf8')) : undefined;
}

export function rememberPort(directory: string, port: number): void {
  fs.writeFileSync(path.join(directory, 'port'), String(port));
}
