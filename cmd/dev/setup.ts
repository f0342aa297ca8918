import fs from 'node:fs';
import type { ApiClient } from '../../controlplane/api-client.js';
import { installedTool } from '../../controlplane/binaries/find.js';
import type { ControlPlane } from '../../controlplane/control-plane.js';
import { installManifests, readManifests, type Manifest } from '../../controlplane/manifests.js';
import { installPlatform } from '../../controlplane/platform.js';
import { Replica, unregisterApiServices } from '../../controlplane/replica.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { until } from '../../controlplane/system/until.js';
import { installPrograms } from './environment.js';
import type { DevCluster, ServedKind } from './instructions.js';
import type { ServerOptions } from './server-flags.js';
import { TENANT, tenantObjects } from './tenant.js';

interface SetupOptions {
  manifests: Manifest[];
  server: ServerOptions;
  report: (step: string) => void;
}

type Definition = {
  metadata: { name: string };
  spec: { application: { kind: string; plural: string }; release: { prefix: string } };
};

const APPS = 'apis/apps.cozystack.io/v1alpha1';
const DEFINITIONS = '/apis/cozystack.io/v1alpha1/applicationdefinitions';
const VALUES_SECRET = '/api/v1/namespaces/cozy-system/secrets/cozystack-values';

/** Takes a prepared control plane to the point where kubectl can create applications. */
export async function setUp(plane: ControlPlane, { manifests, server, report }: SetupOptions): Promise<DevCluster> {
  report('Starting etcd and kube-apiserver');
  await plane.start();
  // The last start's APIServices point at a closed port, and the aggregator would back off while it retries them.
  await unregisterApiServices(plane);

  report('Installing the CRDs, the definitions, a tenant and the values Secret');
  await installPlatform(plane, [...tenantObjects().map((object) => ({ object })), ...manifests]);
  if ((await plane.admin.get(VALUES_SECRET)).code === 404) {
    await installManifests(plane.admin, readManifests(packageFile('examples/dev/values.yaml')));
  }

  report('Starting cozy-apiserver');
  const replica = await Replica.spawn(plane, { name: 'cozy-apiserver', ...server });
  await replica.whenReady();

  report('Registering its APIServices');
  await replica.register();
  await until('the OpenAPI document that kubectl reads', () => plane.admin.must('get', `/openapi/v3/${APPS}`));
  // Deleting a namespace never finishes without kube-controller-manager, but the envtest archive does not have it.
  const controllerManager = installedTool('kube-controller-manager');
  if (controllerManager) plane.startControllerManager(controllerManager);

  const kinds = await servedKinds(plane.admin, report);
  return { plane, kinds, programFolders: installPrograms(plane), ...(await writeCredentials(plane)) };
}

async function writeCredentials(plane: ControlPlane): Promise<Pick<DevCluster, 'kubeconfig' | 'tenantTokenFile'>> {
  const token = await plane.serviceAccountToken(TENANT, TENANT);
  const tenantTokenFile = plane.file('tenant.token');
  fs.writeFileSync(tenantTokenFile, token, { mode: 0o600 });
  plane.kubeconfig('tenant', { token }, { namespace: TENANT });
  return { kubeconfig: plane.kubeconfig('admin', { token: plane.adminToken }, { namespace: TENANT }), tenantTokenFile };
}

async function servedKinds(admin: ApiClient, report: SetupOptions['report']): Promise<ServedKind[]> {
  const { resources } = await admin.must<{ resources: { name: string; kind: string }[] }>('get', `/${APPS}`);
  const { items } = await admin.must<{ items: Definition[] }>('get', DEFINITIONS);
  return items.flatMap(({ metadata, spec: { application, release } }) => {
    const { kind, plural } = application;
    const isServed = resources.some((one) => one.name === plural && one.kind === kind);
    if (isServed) return { kind, plural, prefix: release.prefix };
    report(`The definition ${metadata.name} is not served; logs/cozy-apiserver.log says why`);
    return [];
  });
}
