// Preloaded into a server: shows the folder in POD_VOLUME where a Pod has its service account, which takes root to mount.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { env } from 'node:process';

const MOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

for (const [owner, name] of [
  [fs, 'accessSync'],
  [fs, 'readFileSync'],
  [fs.promises, 'readFile'],
]) {
  const real = owner[name];
  owner[name] = (file, ...rest) => real(typeof file === 'string' ? file.replace(MOUNT, env.POD_VOLUME) : file, ...rest);
}
syncBuiltinESMExports();
