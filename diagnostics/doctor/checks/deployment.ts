import { API_SERVICES, SECRETS, SERVICES } from '../../../apis/meta/builtin-types.js';
import type { Json } from '../../../apis/meta/json.js';
import { matchesLabels, requirementsOf } from '../../../apis/meta/label-selector.js';
import { objectKey, resourceType, type ObjectMeta, type StringMap } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { HostResource } from '../../../client/resource.js';
import type { ApiService, ServiceRef } from '../../../registry/protection/critical/api-services.js';
import { listAll, readTimeout } from '../../cluster-reads.js';
import { shellWord } from '../../shell-word.js';
import { ownServices } from './api-services.js';
import { expiriesOf, expiryProblems } from './certificate-expiry.js';
import type { DoctorContext } from './context.js';
import { couldNotAsk, problemsOrOk, type CheckResult, type Problem } from './finding.js';

type Service = { metadata: ObjectMeta; spec?: { type?: string; selector?: StringMap } };
type Secret = { metadata: ObjectMeta; data?: StringMap };
type PodSpec = {
  serviceAccountName?: string;
  containers: { name: string; readinessProbe?: Json; ports?: { containerPort: number }[] }[];
  volumes?: { secret?: { secretName: string } }[];
};
type Deployment = { metadata: ObjectMeta; spec: { template: { metadata: ObjectMeta; spec: PodSpec } } };

export const DEPLOYMENTS = resourceType('apps/v1', 'Deployment', 'deployments', 'namespaced');

/** Checks the Deployments behind our Services: their readiness probe, their account and their serving certificate. */
export async function checkDeployment({ operator, account, features }: DoctorContext): Promise<CheckResult[]> {
  // If this list fails, the `apiservices` check reports it.
  const apiServices = await listAll<ApiService>(operator, API_SERVICES).catch(() => []);
  const results: CheckResult[] = [];
  for (const service of ownServices(apiServices, features.groups)) {
    const subject = `Service ${objectKey(service)}`;
    try {
      const deployments = await deploymentsBehind(operator, service);
      if (deployments.length === 0) results.push(...problemsOrOk([], subject, 'no Deployment is behind it to check'));
      for (const deployment of deployments) {
        const certificates = await certificateProblems(operator, deployment);
        const problems = [...probeProblems(deployment), ...accountProblems(deployment, account), ...certificates];
        const fine = 'has a readiness probe, and runs as this account';
        results.push(...problemsOrOk(problems, describeDeployment(deployment), fine));
      }
    } catch (error) {
      results.push(couldNotAsk(`the Deployment behind the ${subject}`, error));
    }
  }
  return results;
}

/** The Deployments that the Service selects. If it is missing or has no selector, the Deployment of the same name. */
async function deploymentsBehind(host: HostClient, { namespace, name }: ServiceRef): Promise<Deployment[]> {
  const service = await new HostResource<Service>(host, SERVICES).get(namespace, name, { signal: readTimeout() });
  const selector =
    service?.spec?.type === 'ExternalName' ? [] : requirementsOf({ matchLabels: service?.spec?.selector });
  return (await listAll<Deployment>(host, DEPLOYMENTS, namespace)).filter(({ metadata, spec }) =>
    selector.length ? matchesLabels(selector, spec.template.metadata.labels) : metadata.name === name,
  );
}

function describeDeployment({ metadata }: Deployment): string {
  return `Deployment ${objectKey(metadata)}`;
}

function probeProblems(deployment: Deployment): Problem[] {
  const { containers } = deployment.spec.template.spec;
  if (containers.some(({ readinessProbe }) => readinessProbe)) return [];
  const { namespace, name } = deployment.metadata;
  const httpGet = { path: '/readyz', port: containers[0]?.ports?.[0]?.containerPort ?? 443, scheme: 'HTTPS' };
  const patch = {
    spec: { template: { spec: { containers: [{ name: containers[0]?.name, readinessProbe: { httpGet } }] } } },
  };
  const message = 'has no readiness probe, so a rollout replaces good Pods even with ones that cannot serve';
  const cure = `kubectl -n ${namespace} patch deployment ${name} -p ${shellWord(JSON.stringify(patch))}`;
  return [{ status: 'warning', cause: 'absent', subject: describeDeployment(deployment), message, cure }];
}

function accountProblems(deployment: Deployment, checked: string | undefined): Problem[] {
  const { serviceAccountName = 'default' } = deployment.spec.template.spec;
  const account = `system:serviceaccount:${deployment.metadata.namespace}:${serviceAccountName}`;
  if (account === checked) return [];
  const message = 'runs as another account than the one whose permissions were checked';
  const cure = `run doctor again with --as=${account}`;
  return [{ status: 'warning', cause: 'unknown', subject: describeDeployment(deployment), message, cure }];
}

async function certificateProblems(host: HostClient, { metadata, spec }: Deployment): Promise<Problem[]> {
  const { namespace = '' } = metadata;
  const secrets = new HostResource<Secret>(host, SECRETS);
  const problems: Problem[] = [];
  for (const name of spec.template.spec.volumes?.flatMap(({ secret }) => secret?.secretName ?? []) ?? []) {
    const subject = `certificate in the Secret ${namespace}/${name}`;
    try {
      const chain = (await secrets.get(namespace, name, { signal: readTimeout() }))?.data?.['tls.crt'];
      if (chain !== undefined) problems.push(...expiryProblems(subject, expiriesOf(chain)[0], 'renew it'));
    } catch (error) {
      problems.push(couldNotAsk(subject, error));
    }
  }
  return problems;
}
