import { testCluster } from '../../support/cluster.js';
import { appsPath } from '../../support/objects.js';

export const accepting = (kind: string, version = 'v1') => ({
  accept: `application/json;as=${kind};g=meta.k8s.io;v=${version}`,
});

function side(apiVersion: string, namespace: string, path: string) {
  const object = (name: string, spec: object = {}, metadata: object = {}) => {
    return { apiVersion, kind: 'Postgres', metadata: { name, ...metadata }, spec };
  };
  return { apiVersion, namespace, path, root: `/apis/${apiVersion}`, object };
}

export type Side = ReturnType<typeof side>;

/** A fresh namespace in which the same kind is served by this server, and by a real CRD. Each holds `a`. */
export async function twins() {
  const cluster = await testCluster();
  const [server, twin, namespace] = await Promise.all([
    cluster.server(),
    cluster.twin('postgres'),
    cluster.namespace(),
  ]);
  const ours = side('apps.cozystack.io/v1alpha1', namespace, appsPath(namespace, 'postgreses'));
  const crd = side(twin.apiVersion, namespace, twin.path(namespace));
  for (const { path, object } of [ours, crd]) await cluster.admin.must('post', path, object('a'));
  return { cluster, server, api: cluster.admin, ours, crd };
}

export type Twins = Awaited<ReturnType<typeof twins>>;
