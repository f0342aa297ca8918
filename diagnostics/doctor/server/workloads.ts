/** What stands behind a Service: the Pods and the Deployments that it selects. */
import { SERVICES } from '../../../apis/meta/builtin-types.js';
import type { Json } from '../../../apis/meta/json.js';
import { formatLabelSelector, matchesLabels, requirementsOf } from '../../../apis/meta/label-selector.js';
import type { LabelRequirement } from '../../../apis/meta/options.js';
import { resourceType, type ObjectMeta, type StringMap } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { HostResource } from '../../../client/resource.js';
import type { ServiceRef } from '../../../registry/protection/critical/api-services.js';
import { listAll, readTimeout } from '../../cluster-reads.js';

export type Service = { metadata: ObjectMeta; spec?: { type?: string; selector?: StringMap } };
type Container = {
  name: string;
  command?: string[];
  args?: string[];
  env?: { name: string; value?: string }[];
  readinessProbe?: Json;
  ports?: { containerPort: number }[];
};
export type PodSpec = {
  serviceAccountName?: string;
  containers: Container[];
  volumes?: { secret?: { secretName: string } }[];
};
type Pod = { metadata: ObjectMeta; spec: PodSpec; status?: { phase?: string } };
export type Deployment = { metadata: ObjectMeta; spec: { template: { metadata: ObjectMeta; spec: PodSpec } } };

export const DEPLOYMENTS = resourceType('apps/v1', 'Deployment', 'deployments', 'namespaced');
const PODS = resourceType('v1', 'Pod', 'pods', 'namespaced');

export function readService(host: HostClient, { namespace, name }: ServiceRef): Promise<Service | undefined> {
  return new HostResource<Service>(host, SERVICES).get(namespace, name, { signal: readTimeout() });
}

/** The Deployments that the Service selects. If it is missing or has no selector, the Deployment of the same name. */
export async function deploymentsBehind(
  host: HostClient,
  ref: ServiceRef,
  service: Service | undefined,
): Promise<Deployment[]> {
  const selector = selectorOf(service);
  return (await listAll<Deployment>(host, DEPLOYMENTS, ref.namespace)).filter(({ metadata, spec }) =>
    selector.length ? matchesLabels(selector, spec.template.metadata.labels) : metadata.name === ref.name,
  );
}

/** The Pods that the Service selects, without those that have ended or are being deleted. */
export async function podsBehind(host: HostClient, ref: ServiceRef, service: Service | undefined): Promise<Pod[]> {
  const labelSelector = formatLabelSelector(selectorOf(service));
  if (!labelSelector) return [];
  const options = { query: { labelSelector }, signal: readTimeout() };
  const { items } = await new HostResource<Pod>(host, PODS).list(ref.namespace, options);
  return items.filter(
    ({ metadata, status }) =>
      !metadata.deletionTimestamp && status?.phase !== 'Succeeded' && status?.phase !== 'Failed',
  );
}

/** Kubernetes ignores the selector of an ExternalName Service. */
function selectorOf(service: Service | undefined): LabelRequirement[] {
  return service?.spec?.type === 'ExternalName' ? [] : requirementsOf({ matchLabels: service?.spec?.selector });
}
