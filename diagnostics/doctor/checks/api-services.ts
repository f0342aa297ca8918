import { APPS_VERSION } from '../../../apis/apps/release.js';
import { API_SERVICES } from '../../../apis/meta/builtin-types.js';
import { findCondition, objectKey, type Condition, type ObjectMeta } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { HostError } from '../../../client/errors.js';
import { listAll, reasonOf, readTimeout } from '../../cluster-reads.js';
import { expiriesOf, expiryProblems } from './certificate-expiry.js';
import { couldNotAsk, counted, problemsOrOk, type Finding, type Problem } from './finding.js';

export type ServiceName = { namespace: string; name: string };

type ApiService = {
  metadata: ObjectMeta;
  spec: { group?: string; version: string; service?: ServiceName; caBundle?: string; insecureSkipTLSVerify?: boolean };
  status?: { conditions?: Condition[] };
};

const CHECK = 'apiservices';
const COZYSTACK_SERVICE: ServiceName = { namespace: 'cozy-system', name: 'cozystack-api' };
const SET_CA_BUNDLE = 'set spec.caBundle to the CA that signed the serving certificate';

/** How kube-apiserver reaches the server. Our Services are those that the served groups point at. */
export async function checkApiServices(
  host: HostClient,
  groups: readonly string[],
): Promise<{ findings: Finding[]; services: ServiceName[] }> {
  let all: ApiService[];
  try {
    all = await listAll<ApiService>(host, API_SERVICES);
  } catch (error) {
    return { findings: [{ check: CHECK, ...couldNotAsk('APIServices', error) }], services: [COZYSTACK_SERVICE] };
  }
  const ours = all.filter(({ spec }) => spec.version === APPS_VERSION && groups.includes(spec.group ?? ''));
  const named = ours.flatMap(({ spec }) => spec.service ?? []);
  const services = new Map((named.length ? named : [COZYSTACK_SERVICE]).map((one) => [objectKey(one), one]));
  const strays = all.filter(
    (one) => !ours.includes(one) && one.spec.service && services.has(objectKey(one.spec.service)),
  );

  const problems = strays.map(stray);
  for (const group of groups) {
    const apiService = ours.find(({ spec }) => spec.group === group);
    if (!apiService?.spec.service) problems.push(unregistered(group));
    else problems.push(...(await routeProblems(host, apiService)), ...trustProblems(apiService));
  }
  const fine = `available, and answering through ${[...services.keys()].join(', ')}`;
  return {
    findings: problemsOrOk(CHECK, problems, counted(ours.length, 'APIService'), fine),
    services: [...services.values()],
  };
}

function unregistered(group: string): Problem {
  return {
    status: 'warning',
    cause: 'absent',
    subject: group,
    message: 'no APIService sends this group to the server',
    cure: `create the APIService ${APPS_VERSION}.${group}, or leave the group out of --groups`,
  };
}

function stray({ metadata: { name = '' } }: ApiService): Problem {
  return {
    status: 'failed',
    cause: 'invalid',
    subject: name,
    message: 'points at the server, which does not serve it: its requests fail, and no namespace can finish deleting',
    cure: 'add the group to --groups if it is one of ours; otherwise point that APIService elsewhere, or delete it',
  };
}

/** The aggregator's own check does not verify the certificate, so only a request shows that it is trusted. */
async function routeProblems(host: HostClient, { metadata, spec, status }: ApiService): Promise<Problem[]> {
  const about = { status: 'failed', cause: 'invalid', subject: metadata.name ?? '' } as const;
  const lookAtPods = `look at the Pods and the endpoints of the Service ${spec.service && objectKey(spec.service)}`;
  const trustIt = `${SET_CA_BUNDLE}, which must be valid now for ${spec.service?.name}.${spec.service?.namespace}.svc`;
  const available = findCondition({ status }, 'Available');
  if (available?.status === 'False') {
    const cure = /x509|tls:/.test(available.message ?? '') ? trustIt : lookAtPods;
    return [{ ...about, message: `is not available: ${available.message}`, cure }];
  }
  try {
    await host.request({ path: `/apis/${spec.group}/${spec.version}`, signal: readTimeout() });
    return [];
  } catch (error) {
    if (!(error instanceof HostError) || error.code === 403 || error.code === 429) {
      return [couldNotAsk(about.subject, error)];
    }
    // A failed handshake gives a 503 that is no Status, so its reason is not known here.
    const cure = error.code === 503 ? `${trustIt}; if that is so, ${lookAtPods}` : lookAtPods;
    return [{ ...about, message: `is Available, yet a request through it fails: ${reasonOf(error)}`, cure }];
  }
}

function trustProblems({ metadata: { name = '' }, spec }: ApiService): Problem[] {
  if (spec.insecureSkipTLSVerify) {
    const message = "kube-apiserver does not verify the server's certificate";
    return [{ status: 'warning', cause: 'invalid', subject: name, message, cure: SET_CA_BUNDLE }];
  }
  if (!spec.caBundle) return [];
  // While a CA is rotated, the bundle also holds the old one.
  const latest = expiriesOf(spec.caBundle)
    .sort((a, b) => a - b)
    .at(-1);
  return expiryProblems(`caBundle of ${name}`, latest, SET_CA_BUNDLE);
}
