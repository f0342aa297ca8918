import { ownDefinitions } from '../../controlplane/manifests.js';

export { TWIN_GROUP } from '../../hack/bench/twin-crd.js';

export const APPS = '/apis/apps.cozystack.io/v1alpha1';
export const DEFINITIONS = '/apis/cozystack.io/v1alpha1/applicationdefinitions';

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
