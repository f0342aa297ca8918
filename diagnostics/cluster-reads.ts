import { existsSync } from 'node:fs';
import type { OutgoingHttpHeaders } from 'node:http';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { APPS_GROUP, GROUP_LABEL } from '../apis/apps/release.js';
import { DEFINITIONS, VALUES_SECRET, type ApplicationDefinition } from '../apis/cozystack/types.js';
import { HELM_RELEASES, type HelmRelease } from '../apis/helm/types.js';
import { objectKey, type KubeObject, type ResourceType, type UserInfo } from '../apis/meta/types.js';
import { HostClient } from '../client/client.js';
import { loadCredentials, type Credentials } from '../client/credentials.js';
import { HostError } from '../client/errors.js';
import { IN_POD } from '../client/in-cluster.js';
import { listObjects } from '../client/pager.js';
import { proxyFromEnvironment } from '../client/proxy-url.js';
import { HostResource } from '../client/resource.js';
import type { ReleaseFlags } from '../registry/apps/definitions/release-settings.js';
import { DefinitionResolver, type Resolution } from '../registry/apps/definitions/resolver.js';

const TIMEOUT_MS = 30_000;

/** How reports name the Secret that holds the platform's values. */
export const VALUES_SUBJECT = `Secret ${objectKey(VALUES_SECRET)}`;

export type ResolvedDefinitions = Resolution & { sources: ApplicationDefinition[] };

/** The user has named no cluster, and has none by default. */
export class NoKubeconfig extends Error {}

/** The flags by which a command names its cluster. */
export interface ClusterOptions {
  kubeconfig?: string;
  context?: string;
}

/** Finds the kubeconfig, its context and its proxy as kubectl does. The Pod's own cluster is never behind a proxy. */
export async function findCredentials({ kubeconfig, context }: ClusterOptions): Promise<Credentials> {
  const paths = kubeconfig ? [kubeconfig] : defaultKubeconfigs();
  const credentials = await loadCredentials(paths, context);
  if (credentials.proxy || paths.length === 0) return credentials;
  return { ...credentials, proxy: proxyFromEnvironment(credentials.server, process.env) };
}

/** Empty in a Pod that has none. */
function defaultKubeconfigs(): string[] {
  const listed = process.env['KUBECONFIG']?.split(delimiter).filter(Boolean) ?? [];
  const places = listed.length ? listed : [join(homedir(), '.kube', 'config')];
  const found = places.filter((place) => existsSync(place));
  if (found.length === 0 && (listed.length || !IN_POD))
    throw new NoKubeconfig(`no kubeconfig at ${places.join(' or ')}: give --kubeconfig`);
  return found;
}

/** Throws unless the cluster answers and accepts the credentials. */
export async function verifiedClient(credentials: Credentials, headers?: OutgoingHttpHeaders): Promise<HostClient> {
  const client = new HostClient(credentials, headers);
  await client.request({ path: '/version', signal: readTimeout() }).catch((cause: Error) => {
    throw new Error(`cannot use the cluster at ${credentials.server.origin}: ${hostMessageOf(cause)}`, { cause });
  });
  return client;
}

/** The client's user, as `kubectl auth whoami` finds it, or `undefined` if the cluster will not say. */
export async function reviewSelf(host: HostClient): Promise<UserInfo | undefined> {
  type Answer = { status?: { userInfo?: Partial<UserInfo> } };
  const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
  const answer = await host.request<Answer>({ method: 'POST', path, body: {}, signal: readTimeout() }).catch(() => {});
  const { username, groups = [], ...rest } = answer?.status?.userInfo ?? {};
  return username ? { username, groups, ...rest } : undefined;
}

/** The message of the cluster's Status, if it sent one. Use it only for reads: a refused write can quote a spec. */
export function hostMessageOf(error: Error): string {
  return (error instanceof HostError && error.status.message) || error.message;
}

export function readTimeout(): AbortSignal {
  return AbortSignal.timeout(TIMEOUT_MS);
}

export async function listAll<T extends KubeObject>(
  host: HostClient,
  type: ResourceType,
  namespace = '',
): Promise<T[]> {
  const all: T[] = [];
  for await (const object of listObjects(new HostResource<T>(host, type), { namespace })) all.push(object);
  return all;
}

export function applicationReleases(
  host: HostClient,
  namespace = '',
  { metadataOnly = false } = {},
): AsyncGenerator<HelmRelease> {
  return listObjects(new HostResource<HelmRelease>(host, HELM_RELEASES), {
    namespace,
    metadataOnly,
    labelSelector: `${GROUP_LABEL}=${APPS_GROUP}`,
  });
}

/** The ApplicationDefinitions, resolved as a newly started server would resolve them. */
export async function readDefinitions(host: HostClient, flags: ReleaseFlags): Promise<ResolvedDefinitions> {
  const sources = await listAll<ApplicationDefinition>(host, DEFINITIONS);
  return { sources, ...new DefinitionResolver(flags).resolve(sources) };
}
