import os from 'node:os';
import path from 'node:path';

/** For what can be fetched again. */
export function cacheFolder(env: NodeJS.ProcessEnv): string {
  return userFolder(env.XDG_CACHE_HOME, '.cache');
}

/** For what the user made. */
export function dataFolder(env: NodeJS.ProcessEnv): string {
  return userFolder(env.XDG_DATA_HOME, '.local/share');
}

function userFolder(configured: string | undefined, underHome: string): string {
  // The XDG specification has relative paths ignored.
  const base = configured && path.isAbsolute(configured) ? configured : path.join(os.homedir(), underHome);
  return path.join(base, 'cozy-apiserver');
}
