import { CORE_GROUP, CORE_VERSION } from '../../../apis/core/types.js';
import { SECRETS } from '../../../apis/meta/builtin-types.js';
import { field, type FieldError } from '../../../apis/meta/field-errors.js';
import { dns1123SubdomainProblem } from '../../../apis/meta/names.js';
import {
  apiVersionOf,
  type KubeObject,
  type ObjectMeta,
  type ResourceInfo,
  type StringMap,
} from '../../../apis/meta/types.js';
import { filterKeys, MarkedMetadata } from '../../backing/marked-metadata.js';
import { markedMapping, WRITE_VERBS, type MarkedResource } from '../../backing/marked-resource.js';
import { withCallersFinalizers } from '../../backing/prefixed-keys.js';
import { AGE_COLUMN, NAME_COLUMN } from '../../generic/columns.js';
import type { RequestContext } from '../../generic/resource.js';
import type { Edit, Write } from '../../generic/store/strategy.js';
import { COLLECTORS_METADATA, collectorsMetadata, keptForCollector } from './collector.js';
import { patchedValues, replacedValues, type TenantSecret } from './values.js';

type Secret = KubeObject & { type?: string; data?: StringMap };

const METADATA = new MarkedMetadata('internal.cozystack.io/tenantresource');

/** Cozystack's controllers act on labels and annotations under this prefix, so no caller sets or removes one. */
const isInternal = (key: string): boolean => key.startsWith('internal.cozystack.io/');
/** These labels tie a Secret to its application. A write may change them, but does not remove them. */
const isLineage = (key: string): boolean => key.startsWith('apps.cozystack.io/application.');

const TOKEN_TYPE = 'kubernetes.io/service-account-token';
const TOKEN_ACCOUNT = 'kubernetes.io/service-account.name';

const INFO: ResourceInfo = {
  group: CORE_GROUP,
  version: CORE_VERSION,
  kind: 'TenantSecret',
  plural: 'tenantsecrets',
  singular: 'tenantsecret',
  namespaced: true,
  verbs: WRITE_VERBS,
  columns: [
    NAME_COLUMN,
    { name: 'TYPE', type: 'string', description: "The Secret's type.", cell: (secret: Secret) => secret.type ?? '' },
    AGE_COLUMN,
  ],
  partialOnlyMetadata: COLLECTORS_METADATA,
  schema: {
    type: 'object',
    description: 'TenantSecret is a Secret that the platform has marked for tenants to see.',
    properties: {
      type: { type: 'string', description: "The Secret's type. Opaque if it is left out." },
      data: {
        type: 'object',
        additionalProperties: { type: 'string', format: 'byte' },
        description: 'The values, in base64.',
      },
      stringData: {
        type: 'object',
        additionalProperties: { type: 'string' },
        description: 'When written, the values as plain text. When read, the same base64 text as data.',
      },
    },
  },
};

export const TENANT_SECRETS: MarkedResource<Secret> = {
  info: INFO,
  marker: METADATA.marker,
  mapping: {
    ...markedMapping(METADATA),
    backingType: SECRETS,
    fromBacking: (secret) => ({
      apiVersion: apiVersionOf(INFO),
      kind: INFO.kind,
      metadata: { ...METADATA.shown(secret), ...collectorsMetadata(secret.metadata) },
      type: secret.type,
      data: filterKeys(secret.data, () => true),
    }),
    withDefaults: (object) => ({ ...object, stringData: object['data'] }),
    toBacking: ({ metadata, type, data }: TenantSecret, current) => ({
      apiVersion: apiVersionOf(SECRETS),
      kind: SECRETS.kind,
      ...current,
      metadata: {
        ...METADATA.stored(metadata, current),
        ownerReferences: metadata.ownerReferences,
        finalizers: withCallersFinalizers(current?.metadata.finalizers, metadata.finalizers),
      },
      type,
      data,
    }),
  },
  rules: {
    keptIfLeftOut: [],
    // A value has one owner, whether it was sent in `data` or in `stringData`, so it is always owned in `data`.
    normalizeApplied: ({ stringData, ...config }: TenantSecret, context) => ({
      ...config,
      metadata: acceptedMetadata(config.metadata),
      data: replacedValues({ ...config, stringData }, undefined, (text) => context.warn(text)) ?? config.data,
    }),
    toStored,
    validateName(name) {
      if (!name) return [field.required('metadata.name', 'a TenantSecret takes no generateName')];
      const problem = dns1123SubdomainProblem(name);
      return problem ? [field.invalid('metadata.name', name, problem)] : [];
    },
    validate: validateToken,
    unownedPaths: [['stringData'], ['metadata', 'ownerReferences'], ['metadata', 'finalizers']],
  },
};

function acceptedMetadata({ generateName, finalizers, ownerReferences, ...metadata }: ObjectMeta): ObjectMeta {
  const isCallers = (key: string): boolean => !isInternal(key);
  const [labels, annotations] = [filterKeys(metadata.labels, isCallers), filterKeys(metadata.annotations, isCallers)];
  return METADATA.accepted({ ...metadata, labels, annotations });
}

function toStored(edit: Edit, context: RequestContext): TenantSecret {
  const { apiVersion, kind, type }: TenantSecret = edit.proposed;
  const sent = acceptedMetadata(edit.proposed.metadata);
  const { labels, annotations } = edit.stored?.metadata ?? {};
  const keptLabels = filterKeys(labels, (key) => isInternal(key) || isLineage(key));
  const keptAnnotations = filterKeys(annotations, isInternal);
  return {
    apiVersion,
    kind,
    metadata: {
      ...sent,
      ...keptForCollector(edit),
      labels: keptLabels ? { ...keptLabels, ...sent.labels } : sent.labels,
      annotations: keptAnnotations ? { ...keptAnnotations, ...sent.annotations } : sent.annotations,
    },
    type: type || 'Opaque',
    data: valuesOf(edit, context),
  };
}

function valuesOf({ proposed, stored, named, applied }: Edit, context: RequestContext): StringMap | undefined {
  if (named && stored && !applied) return patchedValues(proposed, stored, named);
  // `normalizeApplied` has moved an apply's values to `data`, so `stringData` is only the copy that a read shows.
  const sent = applied ? { ...proposed, stringData: undefined } : proposed;
  return replacedValues(sent, stored?.['data'] as StringMap | undefined, (text) => context.warn(text));
}

/** Kubernetes fills a Secret of this type with the token of whichever account it names. */
function validateToken({ object, previous }: Write): FieldError[] {
  if (object['type'] !== TOKEN_TYPE) return [];
  if (!previous) return [field.forbidden('type', `a TenantSecret cannot be created with the type ${TOKEN_TYPE}`)];
  const same = object.metadata.annotations?.[TOKEN_ACCOUNT] === previous.metadata.annotations?.[TOKEN_ACCOUNT];
  return same ? [] : [field.forbidden(`metadata.annotations[${TOKEN_ACCOUNT}]`, "a token's account cannot be changed")];
}
