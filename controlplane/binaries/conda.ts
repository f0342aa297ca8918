import fs from 'node:fs';
import path from 'node:path';
import { Daemon } from '../system/daemon.js';
import { isExecutable, onPath, type Source } from './source.js';

/** A conda environment with these packages of conda-forge, which bring the tools. */
export function condaSource(env: NodeJS.ProcessEnv, name: string, tools: string[], packages: string[]): Source {
  return {
    id: `conda-${name}`,
    title: 'conda-forge',
    tools,
    install: (folder, report) => createEnvironment(env, folder, packages, report),
  };
}

async function createEnvironment(
  env: NodeJS.ProcessEnv,
  folder: string,
  packages: string[],
  report: (step: string) => void,
): Promise<void> {
  const command = findInstaller(env);
  if (!command) throw new Error('none of micromamba, mamba and conda is installed');
  const name = path.basename(command);
  report(`Installing ${packages.join(', ')} from conda-forge with ${name}. This happens once, and can take minutes`);

  const args = ['create', '--yes', '--prefix', folder, '--override-channels', '--channel', 'conda-forge', ...packages];
  const logFile = `${folder}.log`;
  fs.rmSync(logFile, { force: true });
  const installer = new Daemon({ name, command, args, env, logFile });
  const failure = await installer.crashed;
  if (installer.exitCode !== 0) throw failure;
}

function findInstaller(env: NodeJS.ProcessEnv): string | undefined {
  // Where they are set up as shell functions, they are not on PATH, and only the two variables name the programs.
  const mambas = [onPath(env, 'micromamba'), onPath(env, 'mamba'), env.MAMBA_EXE];
  return [...mambas, onPath(env, 'conda'), env.CONDA_EXE].find((file) => file && isExecutable(file));
}
