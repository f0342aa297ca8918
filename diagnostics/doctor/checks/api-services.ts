import { APPS_VERSION } from '../../../apis/apps/release.js';
import { API_SERVICES } from '../../../apis/meta/builtin-types.js';
import { findCondition, objectKey } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { HostError } from '../../../client/errors.js';
import type { ApiService } from '../../../registry/protection/critical/api-services.js';
import { listAll, readTimeout, hostMessageOf } from '../../cluster-reads.js';
import { isOurs, ownServices } from '../server/services.js';
import { expiriesOf, expiryProblems } from './certificate-expiry.js';
import type { DoctorContext } from './context.js';
import { couldNotAsk, counted, problemsOrOk, type CheckResult, type Problem } from './finding.js';

const SET_CA_BUNDLE = 'set spec.caBundle to the CA that signed the serving certificate';

/** Checks that kube-apiserver routes each served group, and no other, to the server, and trusts its certificate. */
export async function checkApiServices({ operator, features: { groups } }: DoctorContext): Promise<CheckResult[]> {
  let all: ApiService[];
  try {
    all = await listAll<ApiService>(operator, API_SERVICES);
  } catch (error) {
    return [couldNotAsk('APIServices', error)];
  }
  const ours = all.filter((one) => isOurs(one, groups));
  const services = ownServices(all, groups).map(objectKey);
  const problems = all
    .filter((one) => !ours.includes(one) && one.spec.service && services.includes(objectKey(one.spec.service)))
    .map(misrouted);
  for (const group of groups) {
    const apiService = ours.find(({ spec }) => spec.group === group);
    if (!apiService?.spec.service) problems.push(unregistered(group));
    else problems.push(...(await routeProblems(operator, apiService)), ...trustProblems(apiService));
  }
  const fine = `available, and answering through ${services.join(', ')}`;
  return problemsOrOk(problems, counted(ours.length, 'APIService'), fine);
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

function misrouted({ metadata: { name = '' } }: ApiService): Problem {
  return {
    status: 'failed',
    cause: 'invalid',
    subject: name,
    message: 'points at the server, which does not serve it: its requests fail, and no namespace can finish deleting',
    cure: 'add the group to --groups if it is one of ours; otherwise point that APIService elsewhere, or delete it',
  };
}

/** The Available condition is set without verifying the certificate, so only a request shows that it is trusted. */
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
    // A failed TLS handshake gives a 503 without a Status, which looks the same here as a server that is down.
    const cure = error.code === 503 ? `${trustIt}; if that is so, ${lookAtPods}` : lookAtPods;
    return [{ ...about, message: `is Available, yet a request through it fails: ${hostMessageOf(error)}`, cure }];
  }
}

function trustProblems({ metadata: { name = '' }, spec }: ApiService): Problem[] {
  if (spec.insecureSkipTLSVerify) {
    const message = "kube-apiserver does not verify the server's certificate";
    return [{ status: 'warning', cause: 'invalid', subject: name, message, cure: SET_CA_BUNDLE }];
  }
  if (!spec.caBundle) return [];
  // While a CA is rotated, the bundle also holds the old one, so the last to expire counts.
  const [latest] = expiriesOf(spec.caBundle).sort((a, b) => b - a);
  return expiryProblems(`caBundle of ${name}`, latest, SET_CA_BUNDLE);
}
