import { expect } from 'chai';
import { testCluster } from '../../support/cluster.js';
import { application, appsPath, releasesPath } from '../../support/objects.js';

export const SECRET_PATH = '/secrets/cozystack-values';

export const workerImage = (host: string) =>
  `_cluster:\n  worker-image:\n    catalog: "true"\n    factory-url: https://${host}\n    installer-repository: ${host}/installer\n`;

export const filledFrom = (host: string) => ({
  osImage: { builtin: {} },
  talos: { imageFactoryURL: `https://${host}`, installerRepository: `${host}/installer` },
});

export const identity = (kind: string, name: string) => ({
  'apps.cozystack.io/application.group': 'apps.cozystack.io',
  'apps.cozystack.io/application.kind': kind,
  'apps.cozystack.io/application.name': name,
});

/** A HelmRelease as another writer leaves it. */
export const foreignRelease = (name: string, values: unknown, metadata: object = {}) => ({
  apiVersion: 'helm.toolkit.fluxcd.io/v2',
  kind: 'HelmRelease',
  metadata: { name, ...metadata },
  spec: { interval: '1m0s', chartRef: { kind: 'ExternalArtifact', name: 'theirs' }, values },
});

/** Asserts a reply's code, and returns its body. */
export function answer(reply: any, code: number) {
  expect(reply.code, reply.text.slice(0, 500)).to.equal(code);
  return reply.body;
}

export const causeFields = (status: any) => status.details.causes.map(({ field }: any) => field);

/** One kind in a fresh namespace, reached through the aggregator. */
export async function kindIn(kind: string, plural: string, prefix: string, given?: string) {
  const cluster = await testCluster();
  await cluster.server();
  const namespace = given ?? (await cluster.namespace());
  const api: any = cluster.admin;
  const path = appsPath(namespace, plural);
  const releases = releasesPath(namespace);
  const object = (name: string, spec?: unknown, metadata?: object) => application(kind, name, spec, metadata);
  const release = (name: string) => api.must('get', `${releases}/${prefix}${name}`);
  return {
    ...{ cluster, api, namespace, path, releases, object, release },
    post: (name: string, spec?: unknown, metadata?: object) => api.post(path, object(name, spec, metadata)),
    create: (name: string, spec?: unknown, metadata?: object) => api.must('post', path, object(name, spec, metadata)),
    values: async (name: string) => (await release(name)).spec.values,
    releaseCount: async () => (await api.must('get', releases)).items.length,
  };
}

export const databases = () => kindIn('Postgres', 'postgreses', 'postgres-');
export const pools = () => kindIn('KubernetesNodes', 'kubernetesnodeses', 'kubernetes-nodes-');

let proxied;

/** One more replica, with default flags, whose link to the host can be broken. */
export function proxiedServer() {
  return (proxied ??= (async () => {
    const cluster = await testCluster();
    const proxy = await cluster.faultProxy();
    const server = await cluster.startServer({ via: proxy, args: ['--preflight-interval=0'] });
    return { proxy, server, direct: server.admin as any };
  })());
}
