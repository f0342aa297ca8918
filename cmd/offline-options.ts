import { dns1123LabelProblem } from '../apis/meta/names.js';
import { messageOf } from '../apis/meta/status.js';
import { impersonatedUser } from '../apiserver/authentication/users.js';
import { findCredentials, NoKubeconfig, type ClusterOptions } from '../diagnostics/cluster-reads.js';
import type { JudgeOptions } from '../diagnostics/offline/applications.js';
import { STANDARD_INPUT } from '../diagnostics/offline/files.js';
import { platformOfCluster } from '../diagnostics/offline/sources/from-cluster.js';
import { platformOfFiles } from '../diagnostics/offline/sources/from-files.js';
import type { Platform } from '../diagnostics/offline/platform.js';
import type { ServeFlags } from './serve/flags.js';
import { readFlags } from './serve/parse-flags.js';

export interface PlatformOptions extends ClusterOptions {
  platform?: string[];
}

export interface WriteOptions extends PlatformOptions {
  namespace?: string;
  as?: string;
  asGroup?: string[];
  applicationDefaults?: boolean;
  allowOwnerReferences?: boolean;
}

export type WriteSettings = Pick<JudgeOptions, 'user'> & {
  flags: Omit<ServeFlags, 'applicationDefaults'> & JudgeOptions['flags'];
};

/** `optional` gives an empty platform to a user who has named none and has no kubeconfig. */
export async function readPlatform(options: PlatformOptions, { optional = false } = {}): Promise<Platform> {
  if (options.platform) return platformOfFiles(options.platform);
  try {
    return await platformOfCluster(await findCredentials(options));
  } catch (cause) {
    if (cause instanceof NoKubeconfig && optional) return platformOfFiles([]);
    throw new Error(`${messageOf(cause)}; to do without a cluster, give --platform`, { cause });
  }
}

/** Checks the options before anything is read. Only flags count, and not the server's environment variables. */
export function readWriteSettings(options: WriteOptions, paths: readonly string[]): WriteSettings {
  const {
    as,
    asGroup,
    namespace,
    applicationDefaults,
    allowOwnerReferences = false,
    kubeconfig,
    context,
    ...given
  } = options;
  if ([...paths, ...(options.platform ?? [])].filter((path) => path === STANDARD_INPUT).length > 1)
    throw new Error('standard input can be read only once');
  if (asGroup && !as) throw new Error('--as-group needs --as');
  const badNamespace = namespace !== undefined && dns1123LabelProblem(namespace);
  if (badNamespace) throw new Error(`invalid value ${JSON.stringify(namespace)} for --namespace: ${badNamespace}`);
  const flags = { ...readFlags(given, {}), applicationDefaults, allowOwnerReferences };
  return { flags, user: as ? impersonatedUser({ username: as, groups: asGroup ?? [] }) : undefined };
}

/** With no definition at all, the fault is in how the command was called, and not in each manifest. */
export function requireKinds(definitions: readonly unknown[], { platform }: PlatformOptions): void {
  if (definitions.length === 0)
    throw new Error(`there is no ApplicationDefinition in ${platform?.join(', ') ?? 'the cluster'}`);
}

export function namespaceOf(options: WriteOptions, platform: Platform): string {
  return options.namespace || platform.namespace || 'default';
}
