import { execFile, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const CACHE = path.join(process.env.XDG_CACHE_HOME || path.join(os.homedir(), '.cache'), 'cozy-apiserver', 'clients');

export const source = (file: string) => fileURLToPath(new URL(file, import.meta.url));

const digestOf = (file: string) => createHash('sha256').update(fs.readFileSync(file)).digest('hex').slice(0, 12);

async function build(command: string, args: string[], cwd?: string) {
  try {
    await promisify(execFile)(command, args, { cwd });
  } catch (error: any) {
    throw error.code === 'ENOENT' ? new Error(`The client tests need ${command} on the PATH.`) : error;
  }
}

/** The path of the client-go program. Go's own cache makes a repeated build quick. */
export async function goInformer() {
  const binary = path.join(CACHE, 'informer');
  await build('go', ['build', '-o', binary, '.'], source('go'));
  return binary;
}

/** The path of a Python that has the pinned packages. */
export async function pythonWithClient() {
  const requirements = source('python/requirements.txt');
  const venv = path.join(CACHE, `python-${digestOf(requirements)}`);
  const python = path.join(venv, 'bin', 'python');
  const complete = path.join(venv, 'complete');
  if (!fs.existsSync(complete) || !fs.existsSync(python)) {
    await build('python3', ['-m', 'venv', '--clear', venv]);
    await build(python, ['-m', 'pip', 'install', '--quiet', '--no-compile', '--requirement', requirements]);
    fs.writeFileSync(complete, '');
  }
  return python;
}

/** The path of a `node_modules` that has the locked packages of the npm project in `project`. */
export async function packagesOf(project: string) {
  const folder = path.join(CACHE, `npm-${digestOf(path.join(project, 'package-lock.json'))}`);
  const complete = path.join(folder, 'complete');
  if (!fs.existsSync(complete)) {
    for (const file of ['package.json', 'package-lock.json'])
      fs.cpSync(path.join(project, file), path.join(folder, file));
    await build('npm', ['ci', '--include=dev', '--no-audit'], folder);
    fs.writeFileSync(complete, '');
  }
  return path.join(folder, 'node_modules');
}

/** A running program that answers each line of input with its cache. */
export function startInformer([command, ...args]: string[], env: NodeJS.ProcessEnv = {}) {
  const child = spawn(command, args, { env: { ...process.env, ...env } });
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  let log = '';
  child.stderr.on('data', (chunk) => (log += chunk));
  // Its end shows as the end of its answers.
  child.stdin.on('error', () => {});
  return {
    log: () => log,
    stop: () => child.kill(),
    async cache(): Promise<Record<string, string>> {
      child.stdin.write('\n');
      const { value, done } = await answers.next();
      if (done) throw new Error(`${command} has ended: ${log}`);
      return JSON.parse(value);
    },
  };
}
