import type { ApiClient } from '../../../support/cluster.js';
import { definition } from '../../../support/objects.js';
import { PACKAGE_SOURCES, packageSource, TAP_MARKER, TAP_SOURCES } from '../paths.js';

export const MARKED = { [TAP_MARKER]: 'true' };

export const tap = (spec: object, metadata: object = {}) => ({
  apiVersion: 'core.cozystack.io/v1alpha1',
  kind: 'Tap',
  metadata,
  spec,
});

export function addSource(admin: ApiClient, name: string, metadata: object = { labels: MARKED }) {
  return admin.must<any>('post', TAP_SOURCES, {
    apiVersion: 'source.toolkit.fluxcd.io/v1',
    kind: 'OCIRepository',
    metadata: { name, ...metadata },
    spec: { url: `oci://registry.example.com/${name.replace('tap-', '')}` },
  });
}

/** Does what Cozystack's operator does once it has pulled a source. The one component is `main.app`. */
export function materialize(admin: ApiClient, name: string, source: string, labels: object = MARKED) {
  const variants = [{ name: 'main', components: [{ name: 'app', install: { privileged: true } }] }];
  const spec = { sourceRef: { kind: 'OCIRepository', name: source }, variants };
  return admin.must<any>('post', PACKAGE_SOURCES, packageSource({ name, labels }, spec));
}

export function definitionFor(kind: string, artifact: string, dashboard: object) {
  const { spec, ...rest } = definition(kind);
  const chartRef = { ...spec.release.chartRef, name: artifact };
  return { ...rest, spec: { ...spec, release: { ...spec.release, chartRef }, dashboard } };
}
