import { messageOf } from '../../apis/meta/status.js';
import { cacheFolder } from '../system/user-folders.js';
import { BinaryCache } from './cache.js';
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
export async function findBinaries(options: FindOptions = {}): Promise<Binaries> {
  return new Finder(options).require(['etcd', 'kube-apiserver', 'kubectl']);
}

/** The path of a program that only some tests need. One that is on PATH is used rather than installed. */
export async function findTool(tool: Exclude<Tool, keyof Binaries>, options: FindOptions = {}): Promise<string> {
  const finder = new Finder(options);
  return finder.installed(tool) ?? onPath(options.env ?? process.env, tool) ?? (await finder.require([tool]))[tool];
}

/** The path of a program in KUBEBUILDER_ASSETS or the cache. Installs nothing. */
export function installedTool(tool: Tool): string | undefined {
  return new Finder({}).installed(tool);
}

/** Looks in KUBEBUILDER_ASSETS, then in the user's cache, and then installs from each source in turn. */
class Finder {
  readonly #assets?: string;
  readonly #sources: Source[];
  readonly #cache: BinaryCache;
  readonly #report: (step: string) => void;

  constructor({ env = process.env, report = console.error }: FindOptions) {
    this.#assets = env.KUBEBUILDER_ASSETS;
    this.#sources = [...condaSources(env), envtestSource(env)];
    this.#cache = new BinaryCache(cacheFolder(env), report);
    this.#report = report;
  }

  installed(tool: Tool): string | undefined {
    return this.#inAssets(tool) ?? this.#sources.map((source) => this.#cache.find(source, tool)).find(Boolean);
  }

  async require<T extends Tool>(tools: T[]): Promise<Record<T, string>> {
    const notInAssets = tools.filter((tool) => !this.#inAssets(tool));
    if (this.#assets && notInAssets.length > 0) {
      this.#report(`KUBEBUILDER_ASSETS (${this.#assets}) has no ${notInAssets.join(', ')}; looking elsewhere`);
    }
    const missing = (): T[] => tools.filter((tool) => !this.installed(tool));
    const failures: string[] = [];
    for (const source of this.#sources) {
      if (!missing().some((tool) => source.tools.includes(tool))) continue;
      await this.#cache
        .install(source)
        .catch((error: unknown) => failures.push(`${source.title}: ${messageOf(error)}`));
    }
    if (missing().length > 0) throw new Error(advice(missing(), failures));
    return Object.fromEntries(tools.map((tool) => [tool, this.installed(tool)])) as Record<T, string>;
  }

  #inAssets(tool: Tool): string | undefined {
    return this.#assets ? executableIn([this.#assets], tool) : undefined;
  }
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
