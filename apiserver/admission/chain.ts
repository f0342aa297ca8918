import type { KubeObject } from '../../apis/meta/types.js';
import type { HostClient } from '../../client/client.js';
import type { Telemetry } from '../../client/telemetry.js';
import { policyView } from '../../openapi/defaulting/policy-view.js';
import type { Admission, AdmissionRequest } from '../../registry/generic/admission.js';
import type { ReadinessCheck } from '../../registry/generic/resource.js';
import type { Authorizer } from '../authorization/authorizer.js';
import { Configuration } from './configuration.js';
import { Attributes, type Lookups } from './generic/attributes.js';
import { admissionMetrics } from './generic/metrics.js';
import { Namespaces } from './namespaces.js';
import { PolicyDispatcher } from './policy/dispatcher.js';
import { Params } from './policy/params.js';
import { WebhookClient } from './webhook/client.js';
import { WebhookDispatcher } from './webhook/dispatcher.js';
import { EndpointResolver } from './webhook/endpoint.js';

export interface AdmissionParts {
  /** The API groups whose writes it admits. */
  groups: readonly string[];
  host: HostClient;
  telemetry: Telemetry;
  authorizer: Authorizer;
  signal: AbortSignal;
}

/**
 * Kubernetes' admission plugins, in its order: NamespaceLifecycle, mutating webhooks, ValidatingAdmissionPolicy,
 * validating webhooks. Returns at once, and loads their configuration in the background.
 */
export function startAdmission(parts: AdmissionParts): Admission & { readiness: ReadinessCheck } {
  const { host, telemetry, authorizer, signal } = parts;
  const metrics = admissionMetrics(telemetry.metrics);
  const configuration = new Configuration({ host, telemetry, metrics }, parts.groups);
  const namespaces = new Namespaces(host, telemetry, signal);
  const params = new Params(host, telemetry, signal);
  const policies = new PolicyDispatcher(params, metrics, telemetry.log);
  const webhooks = new WebhookDispatcher(new WebhookClient(new EndpointResolver(host)), metrics, telemetry.log);
  const lookups: Lookups = { authorizer, namespace: (name, limit) => namespaces.get(name, limit) };

  configuration.start(signal, (used) => params.keepOnly(used));

  return {
    readiness: { name: 'admission', ready: () => configuration.loaded },

    async mutate(request, decode) {
      const { mutating } = await configuration.forWrite(request, request.context.signal);
      await namespaces.admit(request);
      return mutating.length ? webhooks.mutate(mutating, new Attributes(request, lookups), decode) : request.object;
    },

    async validate(request) {
      const selected = await configuration.forWrite(request, request.context.signal);
      if (selected.policies.length + selected.validating.length === 0) return;
      const attributes = new Attributes(withPolicyViews(request), lookups);
      if (selected.policies.length) await policies.validate(selected.policies, attributes);
      if (selected.validating.length) await webhooks.validate(selected.validating, attributes);
    },
  };
}

function withPolicyViews(request: AdmissionRequest): AdmissionRequest {
  const view = (object: KubeObject | undefined): KubeObject | undefined =>
    object && (policyView(request.type.schema, object) as KubeObject);
  return { ...request, object: view(request.object), oldObject: view(request.oldObject) };
}
