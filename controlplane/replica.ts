import type { Condition, StringMap } from '../apis/meta/types.js';
import { serviceAccountUsername } from '../apiserver/authentication/users.js';
import { ACCOUNT_ANNOTATION, ARGS_ANNOTATION } from '../diagnostics/doctor/server/services.js';
import { OWN_GROUPS } from '../registry/groups.js';
import type { ApiClient } from './api-client.js';
import { ADMIN, type ControlPlane } from './control-plane.js';
import { base64 } from './kubeconfig.js';
import { installObjects, type ManifestObject } from './manifests.js';
import { SERVICE } from './pki.js';
import { freePort, LOOPBACK } from './ports.js';
import { SERVER_ACCOUNT } from './server-account.js';
import type { Daemon } from './system/daemon.js';
import { packageFile } from './system/package-files.js';
import { until } from './system/until.js';

export interface ReplicaOptions {
  /** More flags for `serve`. */
  args?: string[];
  env?: NodeJS.ProcessEnv;
  port?: number;
  /** The URL at which it reaches kube-apiserver, such as a proxy's. By default it connects directly. */
  hostUrl?: string;
  /** Its bearer token. By default it runs as `SERVER_ACCOUNT`. */
  token?: string;
  /** Names its log and kubeconfig. */
  name?: string;
  /** The program and its first arguments, to start another entry file or server. By default `node MAIN serve`. */
  command?: [string, ...string[]];
}

/** The built program. */
export const MAIN = packageFile('dist/cmd/main.js');

const VERSION = 'v1alpha1';
const API_SERVICES = '/apis/apiregistration.k8s.io/v1/apiservices';

/** One process of the server, next to a control plane. */
export class Replica {
  readonly port: number;
  readonly process: Daemon;
  readonly anonymous: ApiClient;
  /** A client that calls this replica directly as the administrator, with the aggregator's front-proxy headers. */
  readonly admin: ApiClient;
  readonly #plane: ControlPlane;
  readonly #annotations: StringMap;

  /** Starts the process, without waiting for it. */
  static async spawn(plane: ControlPlane, options: ReplicaOptions = {}): Promise<Replica> {
    const port = options.port ?? (await freePort());
    const { name = `server-${port}`, hostUrl = plane.url, env } = options;
    const [command, ...first] = options.command ?? [process.execPath, MAIN, 'serve'];
    const token = options.token ?? (await plane.serviceAccountToken(SERVER_ACCOUNT.namespace, SERVER_ACCOUNT.name));
    const kubeconfig = plane.kubeconfig(name, { token }, { server: hostUrl });
    const args = [
      ...first,
      `--kubeconfig=${kubeconfig}`,
      `--authentication-kubeconfig=${kubeconfig}`,
      `--authorization-kubeconfig=${kubeconfig}`,
      `--bind-address=${LOOPBACK}`,
      `--secure-port=${port}`,
      `--tls-cert-file=${plane.pki.serving.certFile}`,
      `--tls-private-key-file=${plane.pki.serving.keyFile}`,
      ...(options.args ?? []),
    ];
    // It has no Pod from which `doctor` could read its account and its flags, so its Service tells them.
    const annotations: StringMap = options.token
      ? {}
      : {
          [ACCOUNT_ANNOTATION]: serviceAccountUsername(SERVER_ACCOUNT),
          [ARGS_ANNOTATION]: JSON.stringify(options.args ?? []),
        };
    return new Replica(plane, port, plane.spawn({ name, command, args, env }), annotations);
  }

  private constructor(plane: ControlPlane, port: number, daemon: Daemon, annotations: StringMap) {
    this.#plane = plane;
    this.#annotations = annotations;
    this.port = port;
    this.process = daemon;
    this.anonymous = plane.client(undefined, port);
    this.admin = this.as(ADMIN.username, ADMIN.groups);
  }

  /** The same as `admin`, for any user. */
  as(username: string, groups: string[] = []): ApiClient {
    const identity = { 'x-remote-user': username, 'x-remote-group': [...groups, 'system:authenticated'] };
    return this.#plane.client(this.#plane.pki.frontProxy, this.port).with(identity);
  }

  whenReady(): Promise<void> {
    return this.process.waitUntil('ready', () => this.anonymous.must('get', '/readyz').then(() => true));
  }

  /** Points the aggregator at this replica, for each group that it serves, and waits until requests get through. */
  async register(): Promise<void> {
    const replies = await Promise.all(OWN_GROUPS.map((group) => this.admin.get(`/apis/${group}/${VERSION}`)));
    const groups = OWN_GROUPS.filter((_, index) => replies[index]?.code !== 404);
    await registerApiServices(this.#plane, this.port, groups, this.#annotations);
  }

  log(): string {
    return this.process.log();
  }

  /** Stops it with SIGTERM, as a rolling update does. */
  stop(): Promise<void> {
    return this.process.stop();
  }

  kill(): Promise<void> {
    return this.process.kill();
  }
}

/** Points the groups' APIServices at a loopback port, and waits until requests get through. */
export async function registerApiServices(
  plane: ControlPlane,
  port: number,
  groups: readonly string[],
  annotations: StringMap = {},
): Promise<void> {
  // With no kube-proxy, only an ExternalName Service leads the aggregator to loopback.
  const spec = { type: 'ExternalName', externalName: 'localhost' };
  await installObjects(plane.admin, [
    { apiVersion: 'v1', kind: 'Service', metadata: { ...SERVICE, annotations }, spec },
  ]);
  const apiServices = groups.map((group) => apiService(group, port, plane.pki.ca.cert));
  await installObjects(plane.admin, apiServices);
  await Promise.all(
    groups.map((group) => until(`the APIService of ${group}`, () => isAvailable(plane.admin, group), 60)),
  );
}

export async function unregisterApiServices(plane: ControlPlane): Promise<void> {
  await Promise.all(OWN_GROUPS.map((group) => plane.admin.delete(`${API_SERVICES}/${VERSION}.${group}`)));
}

function apiService(group: string, port: number, ca: string): ManifestObject {
  return {
    apiVersion: 'apiregistration.k8s.io/v1',
    kind: 'APIService',
    metadata: { name: `${VERSION}.${group}` },
    spec: {
      group,
      version: VERSION,
      groupPriorityMinimum: 1000,
      versionPriority: 15,
      service: { ...SERVICE, port },
      caBundle: base64(ca),
    },
  };
}

async function isAvailable(admin: ApiClient, group: string): Promise<boolean> {
  const url = `${API_SERVICES}/${VERSION}.${group}`;
  const condition = (await admin.must<{ status: { conditions?: Condition[] } }>('get', url)).status.conditions?.[0];
  if (condition?.status !== 'True') throw new Error(condition?.message ?? 'it has no status yet');
  await admin.must('get', `/apis/${group}/${VERSION}`);
  return isDiscovered(admin, group);
}

/** kubectl reads aggregated discovery, which lists a group only a moment after its APIService turns available. */
async function isDiscovered(admin: ApiClient, group: string): Promise<boolean> {
  type Groups = { items: { metadata: { name: string }; versions: { freshness: string }[] }[] };
  const accept = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';
  const { items } = await admin.must<Groups>('get', '/apis', { accept });
  return items.some(({ metadata, versions }) => metadata.name === group && versions[0]?.freshness === 'Current');
}
