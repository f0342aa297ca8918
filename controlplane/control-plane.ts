import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import type { UserInfo } from '../apis/meta/types.js';
import { ApiClient } from './api-client.js';
import type { Binaries } from './binaries/find.js';
import { ETCD_ENV, etcdFlags, isHealthy, noFsyncFlags } from './etcd.js';
import { writeKubeconfig, type Credential, type KubeconfigContent } from './kubeconfig.js';
import { FRONT_PROXY_USER, preparePki, type Pki } from './pki.js';
import { freePort, LOOPBACK } from './ports.js';
import { Daemon, type DaemonOptions } from './system/daemon.js';
import { TokenIssuer } from './token-issuer.js';

export interface ControlPlaneOptions {
  /** Holds etcd's data, the certificates, the kubeconfigs and the logs. What an earlier start left is used again. */
  directory: string;
  binaries: Binaries;
  /** Whether etcd waits for the disk on each write. Default true. */
  fsync?: boolean;
  /** The port for kube-apiserver, which must be free. */
  port?: number;
  /** Without `port`, the one to try first. Another is chosen if it is taken. */
  preferredPort?: number;
  apiserverArgs?: string[];
}

export const ADMIN: UserInfo = { username: 'admin', groups: ['system:masters'] };

export const ETCD_GRACE_SECONDS = 5;

/** A real etcd and kube-apiserver on loopback, set up for aggregation. */
export class ControlPlane {
  readonly directory: string;
  readonly binaries: Binaries;
  readonly pki: Pki;
  readonly port: number;
  readonly url: string;
  readonly etcdUrl: string;
  readonly adminToken = randomUUID();
  readonly admin: ApiClient;
  readonly adminKubeconfig: string;
  /** Resolves when a process that was started here ends without having been asked to. */
  readonly crashed: Promise<Error>;
  etcd?: Daemon;
  apiserver?: Daemon;
  readonly #options: ControlPlaneOptions;
  readonly #tokens = new TokenIssuer();
  readonly #daemons = new Set<Daemon>();
  #reportCrash!: (error: Error) => void;
  #stopped = false;

  /** Writes the certificates and chooses the ports. Nothing runs until `start`. */
  static async prepare(options: ControlPlaneOptions): Promise<ControlPlane> {
    fs.mkdirSync(path.join(options.directory, 'logs'), { recursive: true, mode: 0o700 });
    const pki = await preparePki(path.join(options.directory, 'pki'));
    const port = options.port ?? (await freePort(options.preferredPort));
    return new ControlPlane(options, pki, port, await freePort());
  }

  private constructor(options: ControlPlaneOptions, pki: Pki, port: number, etcdPort: number) {
    this.#options = options;
    this.directory = options.directory;
    this.binaries = options.binaries;
    this.pki = pki;
    this.port = port;
    this.url = `https://${LOOPBACK}:${port}`;
    this.etcdUrl = `http://${LOOPBACK}:${etcdPort}`;
    this.admin = this.client({ token: this.adminToken });
    this.adminKubeconfig = this.kubeconfig('admin', { token: this.adminToken });
    this.crashed = new Promise((resolve) => (this.#reportCrash = resolve));
  }

  async start(): Promise<void> {
    const tokens = `${this.adminToken},${ADMIN.username},${ADMIN.username},${ADMIN.groups.join()}\n`;
    fs.writeFileSync(this.file('tokens.csv'), tokens, { mode: 0o600 });
    writeKubeconfig(this.file('token-webhook.kubeconfig'), { server: await this.#tokens.start() });
    await this.startEtcd();
    await this.startApiserver();
  }

  /** Ends every process that was started here. The data stays. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#tokens.stop();
    // Only etcd has state to save, so the others are simply killed.
    await Promise.all([...this.#daemons].filter((daemon) => daemon !== this.etcd).map((daemon) => daemon.kill()));
    await this.etcd?.stop(ETCD_GRACE_SECONDS);
    this.admin.close();
  }

  async startEtcd(): Promise<void> {
    const { fsync = true } = this.#options;
    const command = this.binaries.etcd;
    const args = [...etcdFlags(this.file('etcd'), this.etcdUrl), ...(fsync ? [] : await noFsyncFlags(command))];
    this.etcd = this.spawn({ name: 'etcd', command, args, env: ETCD_ENV });
    await this.etcd.waitUntil('healthy', () => isHealthy(this.etcdUrl));
  }

  async startApiserver(): Promise<void> {
    const args = [...this.#apiserverFlags(), ...(this.#options.apiserverArgs ?? [])];
    this.apiserver = this.spawn({ name: 'kube-apiserver', command: this.binaries['kube-apiserver'], args });
    await this.whenReady();
  }

  async whenReady(): Promise<void> {
    await this.apiserver?.waitUntil('ready', async () => (await this.admin.get('/readyz')).code === 200);
  }

  /** Starts the garbage collector and the namespace controller. `command` is the path of kube-controller-manager. */
  startControllerManager(command: string): Daemon {
    const args = [
      `--kubeconfig=${this.adminKubeconfig}`,
      '--controllers=garbagecollector,namespace',
      '--leader-elect=false',
      '--secure-port=0',
      '--kube-api-qps=500',
      '--kube-api-burst=1000',
    ];
    return this.spawn({ name: 'kube-controller-manager', command, args });
  }

  /** Starts a process that logs to `logs/NAME.log` and ends with the control plane. */
  spawn(options: Omit<DaemonOptions, 'logFile'>): Daemon {
    if (this.#stopped) throw new Error(`cannot start ${options.name}: the control plane has been stopped`);
    const daemon = new Daemon({ ...options, logFile: this.file('logs', `${options.name}.log`) });
    this.#daemons.add(daemon);
    void daemon.exited.then(() => this.#daemons.delete(daemon));
    void daemon.crashed.then(this.#reportCrash);
    return daemon;
  }

  /** A bearer token for any user, valid while this process runs. */
  token(username: string, groups: string[] = [], more: Pick<UserInfo, 'uid' | 'extra'> = {}): string {
    return this.#tokens.issue({ username, groups, ...more });
  }

  /** A real token of an existing ServiceAccount, valid for a year. */
  async serviceAccountToken(namespace: string, name: string): Promise<string> {
    const url = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
    const request = { spec: { expirationSeconds: 365 * 24 * 60 * 60 } };
    return (await this.admin.must<{ status: { token: string } }>('post', url, request)).status.token;
  }

  /** A client of kube-apiserver, or of a replica or proxy on `port`. With no credential, it is anonymous. */
  client(credential?: Credential, port = this.port): ApiClient {
    const ca = this.pki.ca.cert;
    if (credential && 'token' in credential) {
      return new ApiClient(port, { ca }, { authorization: `Bearer ${credential.token}` });
    }
    return new ApiClient(port, { ca, cert: credential?.cert, key: credential?.key });
  }

  /** Writes `NAME.kubeconfig`, and returns its path. */
  kubeconfig(name: string, credential: Credential, overrides: Partial<KubeconfigContent> = {}): string {
    const content = { server: this.url, ca: this.pki.ca.cert, credential, ...overrides };
    return writeKubeconfig(this.file(`${name}.kubeconfig`), content);
  }

  file(...segments: string[]): string {
    return path.join(this.directory, ...segments);
  }

  #apiserverFlags(): string[] {
    const { ca, serving, frontProxy, frontProxyCa } = this.pki;
    return [
      `--etcd-servers=${this.etcdUrl}`,
      `--bind-address=${LOOPBACK}`,
      `--secure-port=${this.port}`,
      `--tls-cert-file=${serving.certFile}`,
      `--tls-private-key-file=${serving.keyFile}`,
      // This cluster has no Pod network, no nodes and no controller that creates default ServiceAccounts.
      `--advertise-address=${LOOPBACK}`,
      '--endpoint-reconciler-type=none',
      '--service-cluster-ip-range=127.0.1.0/24',
      '--disable-admission-plugins=ServiceAccount',

      '--authorization-mode=RBAC',
      `--client-ca-file=${ca.certFile}`,
      `--token-auth-file=${this.file('tokens.csv')}`,
      `--authentication-token-webhook-config-file=${this.file('token-webhook.kubeconfig')}`,
      '--service-account-issuer=https://localhost',
      `--service-account-key-file=${ca.certFile}`,
      `--service-account-signing-key-file=${ca.keyFile}`,

      `--proxy-client-cert-file=${frontProxy.certFile}`,
      `--proxy-client-key-file=${frontProxy.keyFile}`,
      `--requestheader-client-ca-file=${frontProxyCa.certFile}`,
      `--requestheader-allowed-names=${FRONT_PROXY_USER}`,
      '--requestheader-username-headers=X-Remote-User',
      '--requestheader-group-headers=X-Remote-Group',
      '--requestheader-extra-headers-prefix=X-Remote-Extra-',
    ];
  }
}
