import os from 'node:os';
import path from 'node:path';

/** The folder for downloads, which are safe to delete. */
export function cacheFolder(env: NodeJS.ProcessEnv): string {
  return userFolder(env.XDG_CACHE_HOME, '.cache');
}

/** The folder for the clusters of `dev`, which hold the user's objects. */
export function dataFolder(env: NodeJS.ProcessEnv): string {
  return userFolder(env.XDG_DATA_HOME, '.local/share');
}

function userFolder(configured: string | undefined, underHome: string): string {
  // The XDG specification says to ignore a relative path.
  const base = configured && path.isAbsolute(configured) ? configured : path.join(os.homedir(), underHome);
  return path.join(base, 'cozy-apiserver');
}
