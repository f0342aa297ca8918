import { ownDefinitions } from '../../controlplane/manifests.js';

export const APPS = '/apis/apps.cozystack.io/v1alpha1';
export const DEFINITIONS = '/apis/cozystack.io/v1alpha1/applicationdefinitions';
export const TWIN_GROUP = 'twin.example.com';

export const appsPath = (namespace: string, plural: string) => `${APPS}/namespaces/${namespace}/${plural}`;
export const releasesPath = (namespace: string) =>
  `/apis/helm.toolkit.fluxcd.io/v2/namespaces/${namespace}/helmreleases`;

export function application(kind: string, name: string, spec?: unknown, metadata: object = {}) {
  return { apiVersion: 'apps.cozystack.io/v1alpha1', kind, metadata: { name, ...metadata }, spec };
}

/** An ApplicationDefinition: kind `Widget` gets the name `widget`, the plural `widgets` and the prefix `widget-`. */
export function definition(kind: string, schema: object | string = '', annotations: Record<string, string> = {}) {
  const singular = kind.toLowerCase();
  const openAPISchema = typeof schema === 'string' ? schema : JSON.stringify(schema);
  return {
    apiVersion: 'cozystack.io/v1alpha1',
    kind: 'ApplicationDefinition',
    metadata: { name: singular, annotations },
    spec: {
      application: { kind, singular, plural: `${singular}s`, openAPISchema },
      release: {
        prefix: `${singular}-`,
        chartRef: { kind: 'ExternalArtifact', name: singular, namespace: 'cozy-system' },
      },
    },
  };
}

/** One of the definitions in examples/dev, which every test cluster has. */
export function ownDefinition(name: 'postgres' | 'kubernetes-nodes' | 'tenant'): any {
  return ownDefinitions().find(({ object }) => object.metadata.name === name)!.object;
}

/** A real CRD with a definition's names and schema: the reference for how Kubernetes behaves. */
export function twinCrd({ spec: { application } }: any) {
  const { kind, plural, singular, openAPISchema } = application;
  const free = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  // Like an application's, its spec is never pruned, and has its defaults even when it is left out.
  const spec = { ...JSON.parse(openAPISchema || '{}'), ...free, default: {} };
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec, status: free } } };
  return {
    metadata: { name: `${plural}.${TWIN_GROUP}` },
    spec: {
      group: TWIN_GROUP,
      scope: 'Namespaced',
      names: { kind, plural, singular },
      versions: [{ name: 'v1alpha1', served: true, storage: true, subresources: { status: {} }, schema }],
    },
  };
}
