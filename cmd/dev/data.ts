import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { tryLock } from '../../controlplane/system/lock.js';
import { dataFolder } from '../../controlplane/system/user-folders.js';

/** Each set of manifests has a folder of its own, whatever their order and however their paths are spelled. */
export function dataDirectoryFor(manifests: string[], env: NodeJS.ProcessEnv): string {
  const paths = [...new Set(manifests.map((location) => fs.realpathSync(location)))].sort();
  const digest = createHash('sha256').update(JSON.stringify(paths)).digest('hex').slice(0, 12);
  return path.join(dataFolder(env), 'dev', paths.length > 0 ? `manifests-${digest}` : 'default');
}

/** Keeps other processes out of the directory until this one ends, and clears what this start should not see. */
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

/** The port of the last start, so that commands copied from it still work. */
export function lastPort(directory: string): number | undefined {
  const file = path.join(directory, 'port');
  return fs.existsSync(file) ? Number(fs.readFileSync(file, 'utf8')) : undefined;
}

export function rememberPort(directory: string, port: number): void {
  fs.writeFileSync(path.join(directory, 'port'), String(port));
}
