import { installManifests, readManifests } from '../../controlplane/manifests.js';
import type { Replica } from '../../controlplane/replica.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { PROTECTION_PERMISSIONS, rbacRules } from '../../diagnostics/permissions.js';
import { SERVER_USER, startCluster, type TestCluster } from './cluster.js';
import { until } from './until.js';

export const CRITICALS = '/apis/protection.cozystack.io/v1alpha1/criticalresources';
export const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
export const CONFIGURATION =
  '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/cozy-apiserver-critical-resources';
export const CRITICAL_ARGS = ['--critical-resources', '--allow-owner-references'];

let shared: Promise<{ cluster: TestCluster; server: Replica }> | undefined;

/** A control plane apart from the usual one, since the webhook follows the APIService, and concerns everybody. */
export function criticalCluster() {
  return (shared ??= start());
}

async function start() {
  const cluster = await startCluster();
  await installManifests(cluster.admin, readManifests(packageFile('deploy/crds')));
  await cluster.grant(SERVER_USER, [
    ...rbacRules(PROTECTION_PERMISSIONS),
    { apiGroups: [''], resources: ['configmaps', 'pods'], verbs: ['get', 'list'] },
    { apiGroups: ['core.cozystack.io'], resources: ['tenantsecrets'], verbs: ['get'] },
  ]);
  const server = await cluster.startServer({ args: CRITICAL_ARGS });
  await server.register();
  const probe = critical('probe', { resource: 'unserved', name: 'probe' });
  await until('the webhook', async () => (await cluster.admin.post(`${CRITICALS}?dryRun=All`, probe)).warnings.length);
  return { cluster, server };
}

/** A blocker with a `finalizerName` is of the type Finalizer. */
export function critical(name: string, resource: object, ...blockers: object[]) {
  const deletionBlockers = blockers.map((blocker) =>
    'finalizerName' in blocker
      ? { type: 'Finalizer', finalizer: blocker }
      : { type: 'SpecificResource', specificResource: blocker },
  );
  return {
    apiVersion: 'protection.cozystack.io/v1alpha1',
    kind: 'CriticalResource',
    metadata: { name },
    spec: { resource, deletionBlockers },
  };
}

export function simpleCrd(group: string, kind: string) {
  const plural = `${kind.toLowerCase()}s`;
  return {
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
    },
  };
}
