import { APPS_GROUP, GROUP_LABEL, KIND_LABEL, releaseNames } from '../../apis/apps/release.js';
import type { JsonObject } from '../../apis/meta/json.js';
import type { StringMap } from '../../apis/meta/types.js';
import {
  CRITICAL_RESOURCES,
  namespaceOf,
  OWN_CRD,
  typeName,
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

/** The requests that one webhook is asked about. */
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
/** Kubernetes takes 64 match conditions, which must all hold, so names go in a list; CEL takes 100,000 characters. */
const NAMES_PER_WEBHOOK = 100;
/** A deletecollection leaves `request.name` empty. */
const OLD_OBJECT_KEY = `(has(oldObject.metadata.namespace) ? oldObject.metadata.namespace : "") + "/" + oldObject.metadata.name`;
const REQUEST_KEY = `request.namespace + "/" + request.name`;

/** Releasing needs no webhook, and neither does deleting what is released: that is the way out while we are down. */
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

/** The same for the same resources in any order, and with every default spelled out, so that it equals what is stored. */
export function buildWebhooks(coverage: WebhookInputs, clientConfig: ClientConfig): ValidatingWebhook[] {
  const deletes = coverage.resources.length ? [OWN_DELETES, ...deleteMatches(coverage)] : [];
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

function deleteMatches(coverage: WebhookInputs): WebhookMatch[] {
  const { resources, ownGroups } = coverage;
  const byType = new Map<string, ObjectRef[]>();
  for (const ref of [OWN_CRD, ...resources, ...resources.flatMap((resource) => namespaceOf(resource) ?? [])]) {
    append(byType, typeName(ref), ref);
  }
  return [...byType.keys()].sort().flatMap((key) => {
    const refs = byType.get(key) ?? [];
    const [type] = refs;
    if (!type) return [];
    if (!ownGroups.includes(type.group ?? '')) return hostMatches(type, refs);
    const marked = markedBackingOf(type);
    if (marked) return matchByName(OLD_OBJECT_KEY, refs, { ...marked, label: type.resource, operations: ['DELETE'] });
    const definition = coverage.definitionOf(type);
    return definition ? releaseMatches(definition, refs) : [];
  });
}

function hostMatches(type: TypeRef, refs: ObjectRef[]): WebhookMatch[] {
  const deletes = matchByName(OLD_OBJECT_KEY, refs, { label: type.resource, type, operations: ['DELETE'] });
  if (typeName(type) !== 'pods') return deletes;
  // An eviction deletes a Pod with no admission of that delete.
  return [
    ...deletes,
    ...matchByName(REQUEST_KEY, refs, { label: 'evictions', type: EVICTIONS, operations: ['CREATE'] }),
  ];
}

function releaseMatches(definition: Definition, refs: ObjectRef[]): WebhookMatch[] {
  const releases = refs.flatMap((ref) => releaseNames(ref.name, definition.prefix).map((name) => ({ ...ref, name })));
  const matchLabels = { [GROUP_LABEL]: APPS_GROUP, [KIND_LABEL]: definition.kind };
  return matchByName(OLD_OBJECT_KEY, releases, {
    label: definition.plural,
    type: RELEASES,
    operations: ['DELETE'],
    matchLabels,
  });
}

function matchByName(key: string, refs: ObjectRef[], interest: Omit<WebhookMatch, 'condition'>): WebhookMatch[] {
  const keys = [...new Set(refs.map(({ namespace = '', name }) => `${namespace}/${name}`))].sort();
  return Array.from({ length: Math.ceil(keys.length / NAMES_PER_WEBHOOK) }, (_, index) => {
    const chunk = keys.slice(index * NAMES_PER_WEBHOOK, (index + 1) * NAMES_PER_WEBHOOK);
    // A JSON list of strings is also a CEL list of the same strings.
    return { ...interest, condition: `${key} in ${JSON.stringify(chunk)}` };
  });
}
