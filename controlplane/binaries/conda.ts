import fs from 'node:fs';
import path from 'node:path';
import { Daemon } from '../system/daemon.js';
import { isExecutable, KUBERNETES_VERSION, onPath, type Source } from './source.js';

const PROVIDER = 'terraform-provider-kubernetes';

export function condaSources(env: NodeJS.ProcessEnv): Source[] {
  const kubernetes = [`kubernetes-server=${KUBERNETES_VERSION}`, `kubernetes-client=${KUBERNETES_VERSION}`, 'etcd'];
  return [
    {
      id: `conda-kubernetes-${KUBERNETES_VERSION}`,
      title: 'conda-forge',
      tools: ['etcd', 'kube-apiserver', 'kubectl', 'kube-controller-manager'],
      install: (folder, report) => createEnvironment(env, folder, kubernetes, report),
    },
    {
      id: 'conda-helm',
      title: 'conda-forge',
      tools: ['helm'],
      install: (folder, report) => createEnvironment(env, folder, ['kubernetes-helm'], report),
    },
    {
      id: 'conda-actionlint',
      title: 'conda-forge',
      tools: ['actionlint'],
      install: (folder, report) => createEnvironment(env, folder, ['actionlint', 'shellcheck'], report),
    },
    {
      id: 'conda-opentofu',
      title: 'conda-forge',
      tools: ['tofu', PROVIDER],
      async install(folder, report) {
        await createEnvironment(env, folder, ['opentofu=1.11', `${PROVIDER}=3.1`], report);
        linkProvider(folder);
      },
    },
  ];
}

/** The package puts the provider deep in `plugins`, under a name with its version. Tools are looked for in `bin`. */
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
  // Where they are set up as shell functions, only these variables name the programs.
  const candidates = [
    onPath(env, 'micromamba'),
    onPath(env, 'mamba'),
    env.MAMBA_EXE,
    onPath(env, 'conda'),
    env.CONDA_EXE,
  ];
  return candidates.find((candidate) => candidate && isExecutable(candidate));
}
