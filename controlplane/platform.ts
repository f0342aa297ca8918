import type { ControlPlane } from './control-plane.js';
import { installManifests, ownDefinitions, readManifests, type Manifest } from './manifests.js';
import { serverAccountObjects } from './server-account.js';
import { packageFile } from './system/package-files.js';
import { until } from './system/until.js';

const AUTHENTICATION_CONFIG = '/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication';

/** Installs what the server needs of a cluster: its account, roles and priority level, the CRDs, and the manifests. */
export async function installPlatform(plane: ControlPlane, manifests: Manifest[] = ownDefinitions()): Promise<void> {
  const own = [
    ...serverAccountObjects().map((object) => ({ object })),
    ...readManifests(packageFile('examples/dev/crds')),
  ];
  // A given manifest replaces ours for the same object, so a caller can bring the real CRDs.
  const byIdentity = new Map([...own, ...manifests].map((manifest) => [manifestKey(manifest), manifest]));
  await installManifests(plane.admin, [...byIdentity.values()]);
  await until('kube-apiserver to publish its client CAs', () => plane.admin.must('get', AUTHENTICATION_CONFIG));
}

function manifestKey({ object: { apiVersion, kind, metadata } }: Manifest): string {
  return JSON.stringify([apiVersion, kind, metadata.namespace, metadata.name]);
}
