import { APPS_GROUP, GROUP_LABEL, KIND_LABEL, releaseNames } from '../../apis/apps/release.js';
import type { JsonObject } from '../../apis/meta/json.js';
import { objectKey, type StringMap } from '../../apis/meta/types.js';
import {
  CRITICAL_RESOURCES,
  namespaceOf,
  OWN_CRD,
  groupResourceName,
  type ObjectRef,
  type TypeRef,
} from '../../apis/protection/types.js';
import type { Definition } from '../../registry/apps/definitions/definition.js';
import type { ServiceRef } from '../../registry/protection/critical/api-services.js';
import { RELEASES } from '../../registry/protection/critical/applications.js';
import { markedBackingOf } from '../../registry/protection/critical/marked.js';
import { append } from '../../registry/protection/graph.js';

export type ClientConfig = { service: ServiceRef & { path: string }; caBundle: string };
export type ValidatingWebhook = JsonObject & { clientConfig: Partial<ClientConfig> };

export interface WebhookInputs {
  /** The protected resources. */
  resources: readonly ObjectRef[];
  ownGroups: readonly string[];
  definitionOf(type: TypeRef): Definition | undefined;
}

/** The requests that one webhook matches. `label` starts its name, and `condition` is its CEL match condition. */
interface WebhookMatch {
  label: string;
  type: TypeRef;
  operations: string[];
  condition: string;
  matchLabels?: StringMap;
}

const EVICTIONS: TypeRef = { resource: 'pods/eviction' };
const OWN_TYPE: TypeRef = { group: CRITICAL_RESOURCES.group, resource: CRITICAL_RESOURCES.plural };
const TIMEOUT_SECONDS = 10;
/** Match conditions must all hold, so one lists all of a webhook's names. CEL limits it to 100,000 characters. */
const NAMES_PER_WEBHOOK = 100;
/** Read from `oldObject`, since a deletecollection leaves `request.name` empty. */
const OLD_OBJECT_KEY = `(has(oldObject.metadata.namespace) ? oldObject.metadata.namespace : "") + "/" + oldObject.metadata.name`;
const REQUEST_KEY = `request.namespace + "/" + request.name`;

/** Neither matches a released CriticalResource, so an administrator can release and delete one while we are down. */
const OWN_WRITES: WebhookMatch = {
  label: 'validate',
  type: OWN_TYPE,
  operations: ['CREATE', 'UPDATE'],
  condition: 'oldObject == null || (!object.spec.released && object.spec != oldObject.spec)',
};
const OWN_DELETES: WebhookMatch = {
  label: 'keep',
  type: OWN_TYPE,
  operations: ['DELETE'],
  condition: '!oldObject.spec.released',
};

/** Sorts the resources and spells out every default, so that an unchanged result equals the stored webhooks. */
export function buildWebhooks(inputs: WebhookInputs, clientConfig: ClientConfig): ValidatingWebhook[] {
  const deletes = inputs.resources.length ? [OWN_DELETES, ...deleteMatches(inputs)] : [];
  return [OWN_WRITES, ...deletes].map(({ label, type, operations, condition, matchLabels }, index) => ({
    name: `${label}-${index}.${CRITICAL_RESOURCES.group}`,
    clientConfig,
    rules: [{ apiGroups: [type.group ?? ''], apiVersions: ['*'], resources: [type.resource], operations, scope: '*' }],
    matchConditions: [{ name: 'concerned', expression: condition }],
    namespaceSelector: {},
    objectSelector: { matchLabels },
    matchPolicy: 'Equivalent',
    failurePolicy: 'Fail',
    sideEffects: operations.includes('UPDATE') ? 'NoneOnDryRun' : 'None',
    timeoutSeconds: TIMEOUT_SECONDS,
    admissionReviewVersions: ['v1'],
  }));
}

function deleteMatches(inputs: WebhookInputs): WebhookMatch[] {
  const { resources, ownGroups } = inputs;
  const byType = new Map<string, ObjectRef[]>();
  const namespaces = resources.flatMap((resource) => namespaceOf(resource) ?? []);
  for (const ref of [OWN_CRD, ...resources, ...namespaces]) append(byType, groupResourceName(ref), ref);
  return [...byType.keys()].sort().flatMap((key) => {
    const refs = byType.get(key) ?? [];
    const [type] = refs;
    if (!type) return [];
    if (!ownGroups.includes(type.group ?? '')) return hostMatches(type, refs);
    const marked = markedBackingOf(type);
    if (marked) return matchByName(OLD_OBJECT_KEY, refs, { ...marked, label: type.resource, operations: ['DELETE'] });
    const definition = inputs.definitionOf(type);
    return definition ? releaseMatches(definition, refs) : [];
  });
}

function hostMatches(type: TypeRef, refs: ObjectRef[]): WebhookMatch[] {
  const deletes = matchByName(OLD_OBJECT_KEY, refs, { label: type.resource, type, operations: ['DELETE'] });
  if (groupResourceName(type) !== 'pods') return deletes;
  // An eviction deletes a Pod without a DELETE passing through admission, so it needs its own webhook.
  const evictions = matchByName(REQUEST_KEY, refs, { label: 'evictions', type: EVICTIONS, operations: ['CREATE'] });
  return [...deletes, ...evictions];
}

function releaseMatches(definition: Definition, refs: ObjectRef[]): WebhookMatch[] {
  const releases = refs.flatMap((ref) => releaseNames(ref.name, definition.prefix).map((name) => ({ ...ref, name })));
  const matchLabels = { [GROUP_LABEL]: APPS_GROUP, [KIND_LABEL]: definition.kind };
  const match = { label: definition.plural, type: RELEASES, operations: ['DELETE'], matchLabels };
  return matchByName(OLD_OBJECT_KEY, releases, match);
}

function matchByName(key: string, refs: ObjectRef[], match: Omit<WebhookMatch, 'condition'>): WebhookMatch[] {
  const keys = [...new Set(refs.map(objectKey))].sort();
  return Array.from({ length: Math.ceil(keys.length / NAMES_PER_WEBHOOK) }, (_, index) => {
    const chunk = keys.slice(index * NAMES_PER_WEBHOOK, (index + 1) * NAMES_PER_WEBHOOK);
    // A JSON list of strings is also a CEL list of the same strings.
    return { ...match, condition: `${key} in ${JSON.stringify(chunk)}` };
  });
}
