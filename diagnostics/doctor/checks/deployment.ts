import { API_SERVICES, SECRETS } from '../../../apis/meta/builtin-types.js';
import { objectKey, type ObjectMeta, type StringMap } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { HostResource } from '../../../client/resource.js';
import type { ApiService } from '../../../registry/protection/critical/api-services.js';
import { listAll, readTimeout } from '../../cluster-reads.js';
import { shellWord } from '../../shell-word.js';
import { ownServices } from '../server/services.js';
import { deploymentsBehind, readService, type Deployment } from '../server/workloads.js';
import { expiriesOf, expiryProblems } from './certificate-expiry.js';
import type { DoctorContext } from './context.js';
import { couldNotAsk, problemsOrOk, type CheckResult, type Problem } from './finding.js';

type Secret = { metadata: ObjectMeta; data?: StringMap };

/** Checks the Deployments behind our Services: their readiness probe and their serving certificate. */
export async function checkDeployment({ operator, features }: DoctorContext): Promise<CheckResult[]> {
  // If this list fails, the `apiservices` check reports it.
  const apiServices = await listAll<ApiService>(operator, API_SERVICES).catch(() => []);
  const results: CheckResult[] = [];
  for (const service of ownServices(apiServices, features.groups)) {
    const subject = `Service ${objectKey(service)}`;
    try {
      const deployments = await deploymentsBehind(operator, service, await readService(operator, service));
      if (deployments.length === 0) results.push(...problemsOrOk([], subject, 'no Deployment is behind it to check'));
      for (const deployment of deployments) {
        const certificates = await certificateProblems(operator, deployment);
        const problems = [...probeProblems(deployment), ...certificates];
        results.push(...problemsOrOk(problems, describeDeployment(deployment), 'has a readiness probe'));
      }
    } catch (error) {
      results.push(couldNotAsk(`the Deployment behind the ${subject}`, error));
    }
  }
  return results;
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
