import type { Admission } from '../../registry/generic/admission.js';
import type { ReadinessCheck } from '../../registry/generic/resource.js';
import type { Authorizer } from '../authorization/authorizer.js';
import { watchConfiguration } from './configuration.js';
import { Attributes, type Lookups } from './generic/attributes.js';
import type { Dependencies } from './generic/dependencies.js';
import { admissionMetrics } from './generic/metrics.js';
import { mutatingPolicies } from './mutating-policy/dispatcher.js';
import { Namespaces } from './namespaces.js';
import { runValidatingPolicies } from './policy/dispatcher.js';
import { Params } from './policy/params.js';
import { webhookClient } from './webhook/client.js';
import { mutatingWebhooks, runValidatingWebhooks } from './webhook/dispatcher.js';
import { EndpointResolver } from './webhook/endpoint.js';

export interface AdmissionParts extends Omit<Dependencies, 'metrics'> {
  /** The API groups whose writes it admits. */
  groups: readonly string[];
  authorizer: Authorizer;
}

/**
 * Kubernetes' admission plugins, in its order: NamespaceLifecycle, MutatingAdmissionPolicy, mutating webhooks,
 * ValidatingAdmissionPolicy, validating webhooks. Returns at once, and loads their configuration in the background.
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
      const selected = await configuration.forWrite(request, request.context.signal);
      await namespaces.admit(request);
      const attributes = new Attributes(request, lookups);
      // A delete has no object for a policy to change.
      const policies = request.object ? selected.mutatingPolicies : [];
      const plugins = [
        mutatingPolicies(deps, policies, attributes, decode),
        mutatingWebhooks(deps, selected.mutating, attributes, decode),
      ];
      for (const round of [0, 1]) for (const plugin of plugins) await plugin(round);
      return attributes.request.object;
    },

    async validate(request) {
      const { policies, validating } = await configuration.forWrite(request, request.context.signal);
      if (policies.length + validating.length === 0) return;
      const attributes = new Attributes(request, lookups).withPolicyViews();
      if (policies.length) await runValidatingPolicies(deps, policies, attributes);
      if (validating.length) await runValidatingWebhooks(deps, validating, attributes);
    },
  };
}
