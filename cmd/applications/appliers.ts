import { objectKey, type KubeObject } from '../../apis/meta/types.js';
import { LAST_APPLIED } from '../../registry/generic/fieldmanager/last-applied.js';

/** Who applies the application from a manifest, and so would put back what an undo changes. */
export function applierOf({
  metadata: { labels = {}, annotations = {}, managedFields = [] },
}: KubeObject): string | undefined {
  for (const [group, kind] of [
    ['kustomize', 'Kustomization'],
    ['helm', 'HelmRelease'],
  ]) {
    const [name, namespace] = ['name', 'namespace'].map((key) => labels[`${group}.toolkit.fluxcd.io/${key}`]);
    if (name) return `the Flux ${kind} ${objectKey({ namespace, name })}`;
  }
  const release = annotations['meta.helm.sh/release-name'];
  if (release) return `the Helm release ${release}`;
  if (annotations['argocd.argoproj.io/tracking-id']) return 'Argo CD';
  const entry = managedFields.find(({ operation, fieldsV1 }) => operation === 'Apply' && fieldsV1?.['f:spec']);
  if (entry) return `the field manager ${entry.manager}`;
  return annotations[LAST_APPLIED] ? 'kubectl apply' : undefined;
}
