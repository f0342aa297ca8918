// Stand-ins for the CRDs that the controllers watch. The one for HelmRelease is in examples/dev/crds.

const FREE_FORM = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

function crd(group: string, kind: string, plural: string) {
  const properties = { spec: FREE_FORM, status: { ...FREE_FORM, default: { observedGeneration: -1 } } };
  const schema = { openAPIV3Schema: { type: 'object', properties } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: 'v1', served: true, storage: true, subresources: { status: {} }, schema }],
    },
  };
}

export const SOURCE_GROUP = 'source.toolkit.fluxcd.io';
export const KUSTOMIZE_GROUP = 'kustomize.toolkit.fluxcd.io';
export const GATE_GROUP = 'test.example.com';

export const CRDS = [
  crd(SOURCE_GROUP, 'Bucket', 'buckets'),
  crd(SOURCE_GROUP, 'ExternalArtifact', 'externalartifacts'),
  crd(SOURCE_GROUP, 'GitRepository', 'gitrepositories'),
  crd(SOURCE_GROUP, 'HelmChart', 'helmcharts'),
  crd(SOURCE_GROUP, 'OCIRepository', 'ocirepositories'),
  crd(KUSTOMIZE_GROUP, 'Kustomization', 'kustomizations'),
  // Helm waits for a Gate until the test marks its generation as observed.
  crd(GATE_GROUP, 'Gate', 'gates'),
];
