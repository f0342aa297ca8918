import { messageOf } from '../../apis/meta/status.js';
import { cacheFolder } from '../system/user-folders.js';
import { findInCache, installInCache } from './cache.js';
import { condaSource } from './conda.js';
import { envtestSource } from './envtest.js';
import { executableIn, KUBERNETES_VERSION, type Source } from './source.js';

export type Binaries = Record<'etcd' | 'kube-apiserver' | 'kubectl', string>;

export interface FindOptions {
  env?: NodeJS.ProcessEnv;
  /** Receives a message before each slow step. By default the messages go to stderr. */
  report?: (step: string) => void;
  /** Where the programs come from. By default, the sources of Kubernetes' own programs. */
  sources?: Source[];
}

/** The paths of the programs that a control plane needs. Installs those that are missing. */
export function findBinaries(options: FindOptions = {}): Promise<Binaries> {
  return findOrInstall(['etcd', 'kube-apiserver', 'kubectl'], options);
}

/** The path of a program in KUBEBUILDER_ASSETS, or else in the user's cache. Installs nothing. */
export function installedTool(
  tool: string,
  { env = process.env, sources = kubernetesSources(env) }: FindOptions = {},
): string | undefined {
  const cached = sources.map((source) => findInCache(cacheFolder(env), source, tool));
  return inAssets(tool, env) ?? cached.find(Boolean);
}

/** Tries each source in turn, until all the tools are there. */
export async function findOrInstall<T extends string>(tools: T[], options: FindOptions): Promise<Record<T, string>> {
  const { env = process.env, report = console.error, sources = kubernetesSources(env) } = options;
  const notInAssets = tools.filter((tool) => !inAssets(tool, env));
  if (env.KUBEBUILDER_ASSETS && notInAssets.length > 0) {
    report(`KUBEBUILDER_ASSETS (${env.KUBEBUILDER_ASSETS}) has no ${notInAssets.join(', ')}; looking elsewhere`);
  }
  const missing = (): T[] => tools.filter((tool) => !installedTool(tool, options));
  const failures: string[] = [];
  for (const source of sources) {
    if (!missing().some((tool) => source.tools.includes(tool))) continue;
    await installInCache(cacheFolder(env), source, report).catch((error: unknown) =>
      failures.push(`${source.title}: ${messageOf(error)}`),
    );
  }
  if (missing().length > 0) throw new Error(advice(missing(), failures));
  return Object.fromEntries(tools.map((tool) => [tool, installedTool(tool, options)])) as Record<T, string>;
}

function kubernetesSources(env: NodeJS.ProcessEnv): Source[] {
  const tools = ['etcd', 'kube-apiserver', 'kubectl', 'kube-controller-manager'];
  const packages = [`kubernetes-server=${KUBERNETES_VERSION}`, `kubernetes-client=${KUBERNETES_VERSION}`, 'etcd'];
  return [condaSource(env, `kubernetes-${KUBERNETES_VERSION}`, tools, packages), envtestSource(env)];
}

function inAssets(tool: string, env: NodeJS.ProcessEnv): string | undefined {
  return env.KUBEBUILDER_ASSETS ? executableIn([env.KUBEBUILDER_ASSETS], tool) : undefined;
}

function advice(missing: string[], failures: string[]): string {
  const names = missing.join(', ');
  return [
    `cannot find or install ${names}.`,
    ...failures.map((failure) => `  - ${failure.replaceAll('\n', '\n      ')}`),
    'Do one of these, and try again:',
    '  - Install micromamba (https://mamba.readthedocs.io) or conda, with access to conda-forge.',
    `  - Put ${names} (for Kubernetes ${KUBERNETES_VERSION}) in a folder, and set KUBEBUILDER_ASSETS to it.`,
  ].join('\n');
}
