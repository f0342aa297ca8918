import { messageOf } from '../../apis/meta/status.js';
import { cacheFolder } from '../system/user-folders.js';
import { findInCache, installInCache } from './cache.js';
import { condaSources } from './conda.js';
import { envtestSource } from './envtest.js';
import { executableIn, KUBERNETES_VERSION, onPath, type Source, type Tool } from './source.js';

export type Binaries = Record<'etcd' | 'kube-apiserver' | 'kubectl', string>;

export interface FindOptions {
  env?: NodeJS.ProcessEnv;
  /** Receives a message before each slow step. By default the messages go to stderr. */
  report?: (step: string) => void;
}

/** The paths of the programs that a control plane needs. Installs those that are missing. */
export function findBinaries(options: FindOptions = {}): Promise<Binaries> {
  return findOrInstall(['etcd', 'kube-apiserver', 'kubectl'], options);
}

/** The path of a program that only some tests need. One that is on PATH is used rather than installed. */
export async function findTool(tool: Exclude<Tool, keyof Binaries>, options: FindOptions = {}): Promise<string> {
  const { env = process.env } = options;
  return installedTool(tool, env) ?? onPath(env, tool) ?? (await findOrInstall([tool], options))[tool];
}

/** The path of a program in KUBEBUILDER_ASSETS, or else in the user's cache. Installs nothing. */
export function installedTool(tool: Tool, env = process.env): string | undefined {
  const cached = sourcesFor(env).map((source) => findInCache(cacheFolder(env), source, tool));
  return inAssets(tool, env) ?? cached.find(Boolean);
}

/** Tries each source in turn, until all the tools are there. */
async function findOrInstall<T extends Tool>(tools: T[], options: FindOptions): Promise<Record<T, string>> {
  const { env = process.env, report = console.error } = options;
  const notInAssets = tools.filter((tool) => !inAssets(tool, env));
  if (env.KUBEBUILDER_ASSETS && notInAssets.length > 0) {
    report(`KUBEBUILDER_ASSETS (${env.KUBEBUILDER_ASSETS}) has no ${notInAssets.join(', ')}; looking elsewhere`);
  }
  const missing = (): T[] => tools.filter((tool) => !installedTool(tool, env));
  const failures: string[] = [];
  for (const source of sourcesFor(env)) {
    if (!missing().some((tool) => source.tools.includes(tool))) continue;
    await installInCache(cacheFolder(env), source, report).catch((error: unknown) =>
      failures.push(`${source.title}: ${messageOf(error)}`),
    );
  }
  if (missing().length > 0) throw new Error(advice(missing(), failures));
  return Object.fromEntries(tools.map((tool) => [tool, installedTool(tool, env)])) as Record<T, string>;
}

function sourcesFor(env: NodeJS.ProcessEnv): Source[] {
  return [...condaSources(env), envtestSource(env)];
}

function inAssets(tool: Tool, env: NodeJS.ProcessEnv): string | undefined {
  return env.KUBEBUILDER_ASSETS ? executableIn([env.KUBEBUILDER_ASSETS], tool) : undefined;
}

function advice(missing: Tool[], failures: string[]): string {
  const names = missing.join(', ');
  return [
    `cannot find or install ${names}.`,
    ...failures.map((failure) => `  - ${failure.replaceAll('\n', '\n      ')}`),
    'Do one of these, and try again:',
    '  - Install micromamba (https://mamba.readthedocs.io) or conda, with access to conda-forge.',
    `  - Put ${names} (for Kubernetes ${KUBERNETES_VERSION}) in a folder, and set KUBEBUILDER_ASSETS to it.`,
  ].join('\n');
}
