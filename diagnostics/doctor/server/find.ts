/** Finds out how the server runs, by following its APIServices. */
import { API_SERVICES } from '../../../apis/meta/builtin-types.js';
import { objectKey, type ObjectMeta } from '../../../apis/meta/types.js';
import { serviceAccountOf, serviceAccountUsername } from '../../../apiserver/authentication/users.js';
import type { HostClient } from '../../../client/client.js';
import { HostFailure } from '../../../client/errors.js';
import type { ApiService, ServiceRef } from '../../../registry/protection/critical/api-services.js';
import { hostMessageOf, listAll } from '../../cluster-reads.js';
import { ACCOUNT_ANNOTATION, ARGS_ANNOTATION, COZYSTACK_SERVICE, ownServices } from './services.js';
import { deploymentsBehind, podsBehind, readService, type PodSpec } from './workloads.js';

export interface FoundServer {
  /** The username of its account. */
  account: string;
  /** The object that says so, such as "Deployment cozy-system/cozystack-api". */
  source: string;
  args: string[];
  /** The variables whose values stand in its Pod's spec. */
  env: NodeJS.ProcessEnv;
}

export interface Search {
  servers: FoundServer[];
  /** Why there are none. */
  obstacle?: string;
}

/** Looks behind the Service of the first of these groups. `caller` is the username of `host`, if that is known. */
export async function findServers(
  host: HostClient,
  groups: readonly string[],
  caller: string | undefined,
): Promise<Search> {
  let service: ServiceRef | undefined;
  try {
    service = ownServices(await listAll<ApiService>(host, API_SERVICES), groups)[0] ?? COZYSTACK_SERVICE;
    const servers = await serversBehind(host, service);
    if (servers.length) return { servers };
    return { servers, obstacle: `no Pod or Deployment is behind the Service ${objectKey(service)}` };
  } catch (error) {
    if (!(error instanceof HostFailure)) throw error;
    const servers = caller ? await callerAsServer(host, caller, service) : [];
    return servers.length ? { servers } : { servers, obstacle: hostMessageOf(error) };
  }
}

/** Pods come before Deployments, since they show what runs now, even while a rollout is stuck. */
async function serversBehind(host: HostClient, ref: ServiceRef): Promise<FoundServer[]> {
  const service = await readService(host, ref);
  const { [ACCOUNT_ANNOTATION]: account, [ARGS_ANNOTATION]: args } = service?.metadata.annotations ?? {};
  if (account) return [{ account, source: `Service ${objectKey(ref)}`, args: parseArgs(args), env: {} }];

  const [pods, deployments] = await Promise.allSettled([
    podsBehind(host, ref, service),
    deploymentsBehind(host, ref, service),
  ]);
  if (pods.status === 'fulfilled' && pods.value.length) {
    return pods.value.map(({ metadata, spec }) => serverIn('Pod', metadata, spec));
  }
  if (deployments.status === 'rejected') throw deployments.reason;
  if (pods.status === 'rejected' && deployments.value.length === 0) throw pods.reason;
  return deployments.value.map(({ metadata, spec }) => serverIn('Deployment', metadata, spec.template.spec));
}

function serverIn(kind: string, metadata: ObjectMeta, { serviceAccountName, containers }: PodSpec): FoundServer {
  // A sidecar may come first. It has none of the flags that are looked for, so all containers can be read together.
  return {
    account: serviceAccountUsername({ namespace: metadata.namespace ?? '', name: serviceAccountName || 'default' }),
    source: `${kind} ${objectKey(metadata)}`,
    args: containers.flatMap(({ command = [], args = [] }) => [...command, ...args]),
    env: Object.fromEntries(containers.flatMap(({ env = [] }) => env.map(({ name, value }) => [name, value]))),
  };
}

function parseArgs(annotation = '[]'): string[] {
  try {
    return (JSON.parse(annotation) as unknown[]).map(String);
  } catch (cause) {
    throw new Error(`the annotation ${ARGS_ANNOTATION} of the server's Service is not a JSON list`, { cause });
  }
}

/**
 * In the server's own Pod, the caller may read no Pods, and mostly no APIServices. But Cozystack's release and our
 * chart both name the account after the Service. `known` is the Service of the APIService, if that could be read.
 */
async function callerAsServer(host: HostClient, caller: string, known: ServiceRef | undefined): Promise<FoundServer[]> {
  const namesake = serviceAccountOf(caller);
  if (!namesake || (known && objectKey(known) !== objectKey(namesake))) return [];
  const service = await readService(host, namesake).catch(() => {});
  const isOfChart = service?.metadata.labels?.['app.kubernetes.io/name'] === 'cozy-apiserver';
  const isOurs = known || isOfChart || objectKey(namesake) === objectKey(COZYSTACK_SERVICE);
  if (!service || !isOurs) return [];
  return [{ account: caller, source: `name of the Service ${objectKey(namesake)}`, args: [], env: {} }];
}
