// Makes `npm install --global git+URL` work. It is plain JavaScript, since it runs before tsx is installed.
//
// npm clones the repository, and runs a second `npm install` there to fetch the build's tools. That one inherits
// --global. So it fetches nothing, and puts a link to the clone where the package is about to be unpacked. npm then
// deletes the clone, and the package with it.
//
// Whatever the first npm has unpacked in that place by then is lost too. That is why package.json bundles one small
// dependency: npm unpacks a package that has a bundle before it starts on the other dependencies.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import process from 'node:process';

const { env } = process;
const npm = (...args) => execFileSync(process.execPath, [env.npm_execpath, ...args], { encoding: 'utf8' }).trim();

// Only that second npm has this variable, so the link that `npm link` makes to a checkout stays.
const preparesClone = Boolean(env._PACOTE_NO_PREPARE_);
const isGlobal = env.npm_config_global === 'true' || env.npm_config_location === 'global';

if (preparesClone && isGlobal) {
  const destination = path.join(npm('root', '--global'), env.npm_package_name);
  if (fs.lstatSync(destination, { throwIfNoEntry: false })?.isSymbolicLink()) {
    fs.unlinkSync(destination);
    fs.mkdirSync(destination);
  }
  npm('ci', '--global=false', '--location=project', '--include=dev', '--ignore-scripts', '--no-audit');
}
