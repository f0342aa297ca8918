import fs from 'node:fs';
import path from 'node:path';
import { Daemon } from '../system/daemon.js';
import { isExecutable, KUBERNETES_VERSION, onPath, type Source, type Tool } from './source.js';

const PROVIDER = 'terraform-provider-kubernetes';

export function condaSources(env: NodeJS.ProcessEnv): Source[] {
  const source = (name: string, tools: Tool[], packages: string[]): Source => ({
    id: `conda-${name}`,
    title: 'conda-forge',
    tools,
    async install(folder, report) {
      await createEnvironment(env, folder, packages, report);
      if (tools.includes(PROVIDER)) linkProvider(folder);
    },
  });
  return [
    source(
      `kubernetes-${KUBERNETES_VERSION}`,
      ['etcd', 'kube-apiserver', 'kubectl', 'kube-controller-manager'],
      [`kubernetes-server=${KUBERNETES_VERSION}`, `kubernetes-client=${KUBERNETES_VERSION}`, 'etcd'],
    ),
    source('helm', ['helm'], ['kubernetes-helm']),
    source('actionlint', ['actionlint'], ['actionlint', 'shellcheck']),
    source('opentofu', ['tofu', PROVIDER], ['opentofu=1.11', `${PROVIDER}=3.1`]),
  ];
}

/** Links Terraform's provider into `bin`, where tools are looked for. Its package puts it deep in `plugins`. */
function linkProvider(folder: string): void {
  const plugins = path.join(folder, 'plugins');
  const files = fs.readdirSync(plugins, { recursive: true, encoding: 'utf8' });
  const program = files.find((file) => path.basename(file).startsWith(PROVIDER));
  if (program) fs.symlinkSync(path.join('..', 'plugins', program), path.join(folder, 'bin', PROVIDER));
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
