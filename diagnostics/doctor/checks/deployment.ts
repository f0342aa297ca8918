import { SECRETS, SERVICES } from '../../../apis/meta/builtin-types.js';
import type { Json } from '../../../apis/meta/json.js';
import { matchesLabels, requirementsOf } from '../../../apis/meta/label-selector.js';
import { resourceType, type ObjectMeta, type StringMap } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { HostResource } from '../../../client/resource.js';
import { listAll, readTimeout } from '../../cluster-reads.js';
import type { ServiceName } from './api-services.js';
import { expiriesOf, expiryProblems } from './certificate-expiry.js';
import { couldNotAsk, problemsOrOk, type Finding, type Problem } from './finding.js';

type Service = { metadata: ObjectMeta; spec?: { type?: string; selector?: StringMap } };
type Secret = { metadata: ObjectMeta; data?: StringMap };
type PodSpec = {
  serviceAccountName?: string;
  containers: { name: string; readinessProbe?: Json; ports?: { containerPort: number }[] }[];
  volumes?: { secret?: { secretName: string } }[];
};
type Deployment = { metadata: ObjectMeta; spec: { template: { metadata: ObjectMeta; spec: PodSpec } } };

const DEPLOYMENTS = resourceType('apps/v1', 'Deployment', 'deployments', 'namespaced');
const CHECK = 'deployment';

/** The Deployments behind our Services: their probe, their account and their serving certificate. */
export async function checkDeployment(
  host: HostClient,
  services: readonly ServiceName[],
  account: string | undefined,
): Promise<Finding[]> {
  const all: Finding[] = [];
  for (const service of services) {
    const subject = `Service ${service.namespace}/${service.name}`;
    try {
      const deployments = await deploymentsBehind(host, service);
      if (deployments.length === 0)
        all.push(...problemsOrOk(CHECK, [], subject, 'no Deployment is behind it to check'));
      for (const deployment of deployments) {
        const problems = [
          ...probeProblems(deployment),
          ...accountProblems(deployment, account),
          ...(await certificateProblems(host, deployment)),
        ];
        all.push(
          ...problemsOrOk(CHECK, problems, subjectOf(deployment), 'has a readiness probe, and runs as this account'),
        );
      }
    } catch (error) {
      all.push({ check: CHECK, ...couldNotAsk(`the Deployment behind the ${subject}`, error) });
    }
  }
  return all;
}

/** Where no selector tells, it is the one with the Service's name. */
async function deploymentsBehind(host: HostClient, { namespace, name }: ServiceName): Promise<Deployment[]> {
  const service = await new HostResource<Service>(host, SERVICES).get(namespace, name, { signal: readTimeout() });
  const selector =
    service?.spec?.type === 'ExternalName' ? [] : requirementsOf({ matchLabels: service?.spec?.selector });
  return (await listAll<Deployment>(host, DEPLOYMENTS, namespace)).filter(({ metadata, spec }) =>
    selector.length ? matchesLabels(selector, spec.template.metadata.labels) : metadata.name === name,
  );
}

function subjectOf({ metadata: { namespace, name } }: Deployment): string {
  return `Deployment ${namespace}/${name}`;
}

function probeProblems(deployment: Deployment): Problem[] {
  const { containers } = deployment.spec.template.spec;
  if (containers.some(({ readinessProbe }) => readinessProbe)) return [];
  const { namespace, name } = deployment.metadata;
  const httpGet = { path: '/readyz', port: containers[0]?.ports?.[0]?.containerPort ?? 443, scheme: 'HTTPS' };
  const patch = {
    spec: { template: { spec: { containers: [{ name: containers[0]?.name, readinessProbe: { httpGet } }] } } },
  };
  return [
    {
      status: 'warning',
      cause: 'absent',
      subject: subjectOf(deployment),
      message: 'has no readiness probe, so a rollout replaces good Pods even with ones that cannot serve',
      cure: `kubectl -n ${namespace} patch deployment ${name} -p '${JSON.stringify(patch)}'`,
    },
  ];
}

function accountProblems(deployment: Deployment, checked: string | undefined): Problem[] {
  const { serviceAccountName = 'default' } = deployment.spec.template.spec;
  const account = `system:serviceaccount:${deployment.metadata.namespace}:${serviceAccountName}`;
  if (account === checked) return [];
  const message = 'runs as another account than the one whose permissions were checked';
  const cure = `run doctor again with --as=${account}`;
  return [{ status: 'warning', cause: 'unknown', subject: subjectOf(deployment), message, cure }];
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
