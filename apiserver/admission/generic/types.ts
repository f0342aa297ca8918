import type { LabelSelector } from '../../../apis/meta/label-selector.js';
import type { ObjectMeta, ResourceType } from '../../../apis/meta/types.js';

// The objects of admissionregistration.k8s.io, as far as they are read here.

export type Rule = {
  operations?: string[];
  apiGroups?: string[];
  apiVersions?: string[];
  resources?: string[];
  scope?: string;
  resourceNames?: string[];
};

export type MatchResources = {
  resourceRules?: Rule[];
  excludeResourceRules?: Rule[];
  namespaceSelector?: LabelSelector;
  objectSelector?: LabelSelector;
};

export type NamedExpression = { name: string; expression: string };

export type ServiceReference = { namespace: string; name: string; path?: string; port?: number };

export type WebhookSpec = {
  name: string;
  clientConfig: { url?: string; service?: ServiceReference; caBundle?: string };
  rules?: Rule[];
  namespaceSelector?: LabelSelector;
  objectSelector?: LabelSelector;
  matchConditions?: NamedExpression[];
  failurePolicy?: string;
  sideEffects?: string;
  timeoutSeconds?: number;
  admissionReviewVersions?: string[];
  reinvocationPolicy?: string;
};

export type WebhookConfiguration = { metadata: ObjectMeta; webhooks?: WebhookSpec[] };

export type ParamKind = { apiVersion: string; kind: string };

export type ParamRef = {
  name?: string;
  namespace?: string;
  selector?: LabelSelector;
  parameterNotFoundAction?: string;
};

export type MutationSpec = {
  patchType: string;
  jsonPatch?: { expression: string };
  applyConfiguration?: { expression: string };
};

/** That of a validating or of a mutating policy. */
export type PolicySpec = {
  matchConstraints?: MatchResources;
  matchConditions?: NamedExpression[];
  paramKind?: ParamKind;
  variables?: NamedExpression[];
  validations?: { expression: string; message?: string; messageExpression?: string; reason?: string }[];
  auditAnnotations?: { key: string; valueExpression: string }[];
  mutations?: MutationSpec[];
  reinvocationPolicy?: string;
  failurePolicy?: string;
};

export type PolicyObject = { metadata: ObjectMeta; spec: PolicySpec };

export type BindingObject = {
  metadata: ObjectMeta;
  spec: { policyName: string; paramRef?: ParamRef; matchResources?: MatchResources; validationActions?: string[] };
};

export interface PolicyTypes {
  policies: ResourceType;
  bindings: ResourceType;
}

/** The order in which policies, bindings and webhook configurations run. */
export function byName(a: { metadata: ObjectMeta }, b: { metadata: ObjectMeta }): number {
  return (a.metadata.name ?? '') < (b.metadata.name ?? '') ? -1 : 1;
}

function registration(kind: string, plural: string): ResourceType {
  return { group: 'admissionregistration.k8s.io', version: 'v1', kind, plural, namespaced: false };
}

export const MUTATING_WEBHOOKS = registration('MutatingWebhookConfiguration', 'mutatingwebhookconfigurations');
export const VALIDATING_WEBHOOKS = registration('ValidatingWebhookConfiguration', 'validatingwebhookconfigurations');
export const POLICIES = registration('ValidatingAdmissionPolicy', 'validatingadmissionpolicies');
export const POLICY_BINDINGS = registration('ValidatingAdmissionPolicyBinding', 'validatingadmissionpolicybindings');
