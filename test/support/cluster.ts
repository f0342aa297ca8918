import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect } from 'chai';
import { HostClient } from '../../client/client.js';
import { findBinaries } from '../../controlplane/binaries/find.js';
import { ControlPlane, ETCD_GRACE_SECONDS, type ControlPlaneOptions } from '../../controlplane/control-plane.js';
import { installObjects } from '../../controlplane/manifests.js';
import { installPlatform } from '../../controlplane/platform.js';
import { grantObjects } from '../../controlplane/rbac.js';
import { Replica } from '../../controlplane/replica.js';
import { SERVER_ACCOUNT } from '../../controlplane/server-account.js';
import type { PolicyRule } from '../../diagnostics/permissions.js';
import { callEtcd, putKey } from '../../hack/bench/etcd-gateway.js';
import { TWIN_GROUP, twinCrd } from '../../hack/bench/twin-crd.js';
import { afterRun } from './cleanup.js';
import { downloadFirst } from './downloads.js';
import { FaultProxy } from './fault-proxy.js';
import { APPS, DEFINITIONS, ownDefinition } from './objects.js';
import { run } from './run.js';
import { findTool } from './tools.js';
import { until } from './until.js';

export { ApiClient, APPLY_PATCH, MERGE_PATCH } from '../../controlplane/api-client.js';

export const STRATEGIC_PATCH = 'application/strategic-merge-patch+json';
export const JSON_PATCH = 'application/json-patch+json';
export const SERVER_USER = `system:serviceaccount:${SERVER_ACCOUNT.namespace}:${SERVER_ACCOUNT.name}`;

export interface ServerOptions {
  args?: string[];
  env?: NodeJS.ProcessEnv;
  /** It reaches the host through this proxy. */
  via?: FaultProxy;
  /** It runs as this user, who has only what the test grants. */
  user?: string;
  port?: number;
  /** False returns as soon as the process exists, for a server that is not meant to turn ready. */
  ready?: boolean;
}

const SECRETS = '/api/v1/namespaces/cozy-system/secrets';

const testBinaries = downloadFirst(findBinaries);

let shared: Promise<TestCluster> | undefined;

/** The control plane of the whole mocha run, started on first use. Tests keep apart by namespace and by kind. */
export function testCluster() {
  return (shared ??= startCluster());
}

/** Before each test, hands over the shared cluster, with its server running, and a new namespace. */
export function inFreshNamespace(use: (cluster: TestCluster, namespace: string) => void) {
  beforeEach(async function () {
    this.timeout(120_000);
    const cluster = await testCluster();
    await cluster.server();
    use(cluster, await cluster.namespace());
  });
}

/** A control plane of one's own, for tests that break it. With KEEP_LOGS set, its folder outlives the run. */
export async function startCluster(options: Partial<ControlPlaneOptions> = {}) {
  const binaries = await testBinaries();
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'cozy-apiserver-test-'));
  const cluster = new TestCluster(await ControlPlane.prepare({ directory, binaries, fsync: false, ...options }));
  afterRun(() => cluster.stop());
  await cluster.controlPlane.start();
  await installPlatform(cluster.controlPlane);
  return cluster;
}

export class TestCluster {
  readonly controlPlane: ControlPlane;
  /** The administrator, at kube-apiserver. */
  readonly admin: ControlPlane['admin'];
  #server?: Promise<Replica>;
  readonly #replicas: Replica[] = [];
  #controllers?: Promise<unknown>;
  #serial = 0;

  constructor(controlPlane: ControlPlane) {
    this.controlPlane = controlPlane;
    this.admin = controlPlane.admin;
  }

  /** Creates a namespace with a fresh name, such as `tenant-7`. */
  async namespace(prefix = 'test', labels?: Record<string, string>) {
    const name = `${prefix.replace(/-$/, '')}-${++this.#serial}`;
    await this.admin.must('post', '/api/v1/namespaces', { metadata: { name, labels } });
    return name;
  }

  /** A client of kube-apiserver with a token of that user. */
  as(user: string, groups: string[] = []) {
    return this.controlPlane.client({ token: this.controlPlane.token(user, groups) });
  }

  /** Gives a user the rules, everywhere or in one namespace, and waits for that. Returns the binding's name. */
  async grant(user: string, rules: PolicyRule[], namespace?: string) {
    const name = `grant-${++this.#serial}`;
    // RBAC takes effect a moment after the write. A rule that only this grant holds shows when.
    const marker = { apiGroups: ['test.example.com'], resources: [name], verbs: ['get'] };
    await installObjects(this.admin, grantObjects(name, [{ kind: 'User', name: user }], [...rules, marker], namespace));
    const spec = { user, resourceAttributes: { group: 'test.example.com', resource: name, verb: 'get', namespace } };
    await until(`the rights of ${user}`, async () => {
      const review = await this.admin.must<any>('post', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec });
      return review.status.allowed;
    });
    return name;
  }

  /** Runs kubectl as the administrator, with no discovery cache from earlier runs. */
  kubectl(args: string[], input?: string | object) {
    return this.#runTool(this.controlPlane.binaries.kubectl, args, input);
  }

  /** As `kubectl`, for a command that has to succeed. */
  async mustKubectl(args: string[], input?: string | object) {
    const result = await this.kubectl(args, input);
    expect(result.status, result.stderr).to.equal(0);
    return result;
  }

  async helm(args: string[], input?: string | object) {
    return this.#runTool(await findTool('helm'), args, input);
  }

  /** Creates or updates a CRD, and waits until it is served. */
  installCrd(crd: any) {
    return installObjects(this.admin, [
      { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', ...crd },
    ]);
  }

  /** Installs a real CRD with the schema of a definition, or of one of ours by name. */
  async twin(definition: object | Parameters<typeof ownDefinition>[0]) {
    const { application } = (typeof definition === 'string' ? ownDefinition(definition) : definition).spec;
    const { kind, plural, openAPISchema } = application;
    // Like an application, the twin gets the defaults of its spec even when the spec is left out.
    await this.installCrd(twinCrd(application, { ...JSON.parse(openAPISchema || '{}'), default: {} }));
    const apiVersion = `${TWIN_GROUP}/v1alpha1`;
    return { apiVersion, kind, path: (namespace: string) => `/apis/${apiVersion}/namespaces/${namespace}/${plural}` };
  }

  /** Creates or updates an ApplicationDefinition. If the shared server runs, waits until it has the kind. */
  async define(definition: any) {
    await installObjects(this.admin, [definition]);
    await this.#whenServed(definition.spec.application.plural, true);
  }

  /** Deletes an ApplicationDefinition. If the shared server runs, waits until it has dropped the kind. */
  async undefine(definition: any) {
    await this.admin.must('delete', `${DEFINITIONS}/${definition.metadata.name}`);
    await this.#whenServed(definition.spec.application.plural, false);
  }

  /** Replaces the platform's values Secret; `undefined` removes it. There is none at first. */
  async setPlatformValues(text: string | undefined, key = 'values.yaml') {
    await this.admin.delete(`${SECRETS}/cozystack-values`);
    if (text === undefined) return;
    await this.admin.must('post', SECRETS, { metadata: { name: 'cozystack-values' }, stringData: { [key]: text } });
  }

  /** The shared replica, registered with the aggregator, so that `admin`, `as` and `kubectl` reach it. */
  server() {
    return (this.#server ??= this.startServer({ args: ['--allow-owner-references'] }).then(async (replica) => {
      await replica.register();
      return replica;
    }));
  }

  /** Another replica, from dist/. The aggregator does not know it: use its own `admin` and `as`. */
  async startServer({ via, user, ready = true, ...options }: ServerOptions = {}) {
    const token = user && this.controlPlane.token(user);
    // The preflight's calls would show in the proxy's record, and use up its faults. The flag turns it on again.
    const env = { ...(via && { COZY_APISERVER_PREFLIGHT_INTERVAL: '0' }), ...options.env };
    const replica = await Replica.spawn(this.controlPlane, { ...options, env, token, hostUrl: via?.url });
    this.#replicas.push(replica);
    if (ready) await replica.whenReady();
    return replica;
  }

  /** Starts the garbage collector and the namespace controller, once. They run until the cluster stops. */
  controllers() {
    const start = (command: string) => this.controlPlane.startControllerManager(command);
    return (this.#controllers ??= findTool('kube-controller-manager').then(start));
  }

  async restartEtcd() {
    await this.controlPlane.etcd?.stop(ETCD_GRACE_SECONDS);
    await this.controlPlane.startEtcd();
    await this.controlPlane.whenReady();
  }

  async restartApiserver() {
    // A graceful stop would wait up to a minute for open watches.
    await this.controlPlane.apiserver?.kill();
    await this.controlPlane.startApiserver();
  }

  /** Drops etcd's history. kube-apiserver's watch cache keeps its own. */
  async compactEtcd() {
    const { etcdUrl } = this.controlPlane;
    // A write comes first, since etcd refuses to compact the same revision twice.
    const revision = await putKey(etcdUrl, '/cozy-apiserver/compacted');
    await callEtcd(etcdUrl, 'kv/compaction', { revision, physical: true });
  }

  async faultProxy() {
    const proxy = await FaultProxy.start(this.controlPlane);
    afterRun(() => proxy.stop());
    return proxy;
  }

  /** A `HostClient`, as the administrator unless `user` is given. */
  hostClient({ via, user }: Pick<ServerOptions, 'via' | 'user'> = {}) {
    const plane = this.controlPlane;
    const token = user ? plane.token(user) : plane.adminToken;
    const identity = { tls: { ca: plane.pki.ca.cert }, headers: { authorization: `Bearer ${token}` } };
    return new HostClient({ server: new URL(via?.url ?? plane.url), current: async () => identity });
  }

  async stop() {
    const { directory } = this.controlPlane;
    // The control plane kills its processes, and a killed process writes no coverage.
    if (process.env.NODE_V8_COVERAGE) await Promise.all(this.#replicas.map((replica) => replica.stop()));
    await this.controlPlane.stop();
    if (process.env.KEEP_LOGS) console.error(`The logs are in ${directory}/logs`);
    else fs.rmSync(directory, { recursive: true, force: true });
  }

  #runTool(command: string, args: string[], input?: string | object) {
    const plane = this.controlPlane;
    const env = { KUBECONFIG: plane.adminKubeconfig, KUBECACHEDIR: plane.file('cache', String(++this.#serial)) };
    return run(command, args, { input, env });
  }

  async #whenServed(plural: string, served: boolean) {
    const server = await this.#server;
    if (!server) return;
    await until(`${plural} to be ${served ? 'served' : 'gone'}`, async () => {
      const { resources } = await server.admin.must<any>('get', APPS);
      return resources.some(({ name }: any) => name === plural) === served;
    });
  }
}
