import { APPS_GROUP } from '../../apis/apps/release.js';
import type { ControlPlane } from '../../controlplane/control-plane.js';
import { installObjects, type ManifestObject } from '../../controlplane/manifests.js';
import { installPlatform } from '../../controlplane/platform.js';
import { grantObjects } from '../../controlplane/rbac.js';
import { SERVER_ACCOUNT } from '../../controlplane/server-account.js';
import { rbacRules } from '../../diagnostics/permissions.js';
import { COZYSTACK_ACCOUNT } from '../generate/cozystack-account.js';
import type { Catalog } from './catalog.js';
import { FloorRequests } from './floor-requests.js';
import { LoadClient } from './load-client.js';
import type { BenchOptions } from './options.js';
import { Population } from './population.js';
import { Requests } from './requests.js';
import type { ContenderId } from './results.js';
import { Rivals } from './rivals.js';
import { Servers } from './servers.js';
import { TWIN_GROUP } from './twin-crd.js';

/** The admission policy refuses an object that has this label. */
export const REFUSED_LABEL = 'refused';

const USER = 'bench';
const GROUPS = [APPS_GROUP, TWIN_GROUP];

/** What the parts that compare the contenders work with. */
export interface BenchContext {
  options: BenchOptions;
  plane: ControlPlane;
  servers: Servers;
  rivals: Rivals;
  population: Population;
  requests: Record<ContenderId, Requests>;
  progress: (step: string) => void;
}

/** Installs the platform, the user's rights and the policy. No server runs yet. */
export async function prepareContext(
  plane: ControlPlane,
  catalog: Catalog,
  { options, progress }: Pick<BenchContext, 'options' | 'progress'>,
): Promise<BenchContext> {
  await installPlatform(plane, catalog.manifests);
  await installObjects(plane.admin, [
    ...grantObjects(USER, [{ kind: 'User', name: USER }], [{ apiGroups: GROUPS, resources: ['*'], verbs: ['*'] }]),
    ...policyObjects(),
    // Both servers run as one ServiceAccount, as in Cozystack, and the Go server needs more rights than ours.
    ...(options.peer ? grantObjects('peer', [SERVER_ACCOUNT], rbacRules(COZYSTACK_ACCOUNT)) : []),
  ]);
  const population = new Population(plane);
  const client = new LoadClient(plane.client({ token: plane.token(USER) }), options.gzip);
  const requestsFor = (id: ContenderId): Requests => new Requests(id, client, population);
  const floor = new FloorRequests('floor', client, population);
  const requests = { ours: requestsFor('ours'), crd: requestsFor('crd'), peer: requestsFor('peer'), floor };
  const servers = new Servers(plane, options);
  const rivals = new Rivals(servers, options.peerTimeout, progress);
  return { options, plane, servers, rivals, population, requests, progress };
}

function policyObjects(): ManifestObject[] {
  const common = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: 'bench' } };
  const rule = { apiGroups: GROUPS, apiVersions: ['*'], resources: ['*'], operations: ['CREATE', 'UPDATE'] };
  const expression = `!has(object.metadata.labels) || !('${REFUSED_LABEL}' in object.metadata.labels)`;
  return [
    {
      ...common,
      kind: 'ValidatingAdmissionPolicy',
      spec: { matchConstraints: { resourceRules: [rule] }, validations: [{ expression }] },
    },
    { ...common, kind: 'ValidatingAdmissionPolicyBinding', spec: { policyName: 'bench', validationActions: ['Deny'] } },
  ];
}
