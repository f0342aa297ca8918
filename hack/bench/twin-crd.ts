import type { JsonObject } from '../../apis/meta/json.js';
import type { ManifestObject } from '../../controlplane/manifests.js';

export const TWIN_GROUP = 'twin.example.com';

/**
 * A real CRD with the names and the spec's schema of a kind of application. The tests compare this server's behaviour
 * with the twin's, and the benchmark compares its speed. Like an application's spec, the twin's is never pruned.
 */
export function twinCrd(
  { kind, plural, singular }: Record<'kind' | 'plural' | 'singular', string>,
  specSchema: JsonObject,
  additionalPrinterColumns: JsonObject[] = [],
): ManifestObject {
  const free = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const schema = {
    openAPIV3Schema: { type: 'object', properties: { spec: { ...specSchema, ...free }, status: free } },
  };
  const version = { name: 'v1alpha1', served: true, storage: true, subresources: { status: {} }, schema };
  const versions = [{ ...version, additionalPrinterColumns }];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${TWIN_GROUP}` },
    spec: { group: TWIN_GROUP, scope: 'Namespaced', names: { kind, plural, singular }, versions },
  };
}
