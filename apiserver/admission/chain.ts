import type { KubeObject } from '../../apis/meta/types.js';
import { policyView } from '../../openapi/defaulting/policy-view.js';
import type { Admission, AdmissionRequest } from '../../registry/generic/admission.js';
import type { ReadinessCheck } from '../../registry/generic/resource.js';
import type { Authorizer } from '../authorization/authorizer.js';
import { watchConfiguration } from './configuration.js';
import { Attributes, type Lookups } from './generic/attributes.js';
import type { Dependencies } from './generic/dependencies.js';
import { admissionMetrics } from './generic/metrics.js';
import { Namespaces } from './namespaces.js';
import { runPolicies } from './policy/dispatcher.js';
import { Params } from './policy/params.js';
import { webhookClient } from './webhook/client.js';
import { runMutatingWebhooks, runValidatingWebhooks } from './webhook/dispatcher.js';
import { EndpointResolver } from './webhook/endpoint.js';

export interface AdmissionParts extends Omit<Dependencies, 'metrics'> {
  /** The API groups whose writes it admits. */
  groups: readonly string[];
  authorizer: Authorizer;
}

/**
 * Kubernetes' admission plugins, in its order: NamespaceLifecycle, mutating webhooks, ValidatingAdmissionPolicy,
 * validating webhooks. Returns at once, and loads their configuration in the background.
 */
export function startAdmission(parts: AdmissionParts): Admission & { readiness: ReadinessCheck } {
  const { groups, host, telemetry, authorizer, signal } = parts;
  const shared = { host, telemetry, signal, metrics: admissionMetrics(telemetry.metrics) };
  const deps = { ...shared, params: new Params(shared), post: webhookClient(new EndpointResolver(host)) };
  const namespaces = new Namespaces(shared);
  const configuration = watchConfiguration(shared, groups, (used) => deps.params.keepOnly(used));
  const lookups: Lookups = { authorizer, namespace: (name, limit) => namespaces.get(name, limit) };

  return {
    readiness: { name: 'admission', ready: () => configuration.loaded() },

    async mutate(request, decode) {
      const { mutating } = await configuration.forWrite(request, request.context.signal);
      await namespaces.admit(request);
      return runMutatingWebhooks(deps, mutating, new Attributes(request, lookups), decode);
    },

    async validate(request) {
      const { policies, validating } = await configuration.forWrite(request, request.context.signal);
      if (policies.length + validating.length === 0) return;
      const attributes = new Attributes(withPolicyViews(request), lookups);
      if (policies.length) await runPolicies(deps, policies, attributes);
      if (validating.length) await runValidatingWebhooks(deps, validating, attributes);
    },
  };
}

function withPolicyViews(request: AdmissionRequest): AdmissionRequest {
  const view = (object: KubeObject | undefined): KubeObject | undefined =>
    object && (policyView(request.type.schema, object) as KubeObject);
  return { ...request, object: view(request.object), oldObject: view(request.oldObject) };
}
