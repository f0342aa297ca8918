import { APPS_GROUP, APPS_VERSION } from '../../apis/apps/release.js';
import { nonEmpty } from '../../apis/meta/json.js';
import type { Schema } from '../../apis/meta/schema.js';
import { statusSubresource, type ResourceInfo } from '../../apis/meta/types.js';
import { AGE_COLUMN, NAME_COLUMN } from '../generic/columns.js';
import { READY_COLUMN, VERSION_COLUMN, WORKLOADS_COLUMN } from './columns.js';
import type { Definition } from './definitions/definition.js';
import { withPlatformFields } from './platform-defaults/declare.js';
import { DEFAULTS_INFO } from './subresources/defaults-info.js';
import { HISTORY_INFO } from './subresources/history-info.js';
import { isScalable, SCALE_INFO } from './subresources/scale-info.js';

const COLUMNS = [NAME_COLUMN, READY_COLUMN, WORKLOADS_COLUMN, AGE_COLUMN, VERSION_COLUMN];

const text = (description: string): Schema => ({ type: 'string', description });
const count = (description: string): Schema => ({ type: 'integer', format: 'int64', description });

export const CONDITIONS_SCHEMA: Schema = {
  type: 'array',
  description: 'What is known of the release.',
  items: {
    type: 'object',
    properties: {
      type: text('What the condition is about.'),
      status: text('True, False or Unknown.'),
      observedGeneration: count('The generation that it was set for.'),
      lastTransitionTime: { ...text('When it last changed.'), format: 'date-time' },
      reason: text('Why, in one word.'),
      message: text('Why, for people.'),
    },
  },
};

const STATUS_SCHEMA: Schema = {
  type: 'object',
  description: 'Set by the server. A write cannot change it.',
  properties: {
    observedGeneration: count('The last generation that Flux has finished with, or -1.'),
    version: text('The revision of the chart that Flux last tried.'),
    conditions: CONDITIONS_SCHEMA,
    lastAttemptedReleaseAction: text('What Flux last tried: install or upgrade.'),
    lastHandledReconcileAt: text('The last value of reconcile.fluxcd.io/requestedAt that Flux has acted on.'),
    installFailures: count('How many installs of the present generation have failed.'),
    upgradeFailures: count('How many upgrades to the present generation have failed.'),
    platformDefaults: {
      type: 'array',
      items: { type: 'string' },
      description: 'The fields of the spec that hold platform defaults. A create may list them, as an export does.',
    },
    namespace: text("A Tenant's own namespace."),
    externalIPsCount: count("How many LoadBalancer Services in a Tenant's namespace have an IP address."),
  },
};

/** The schema of a whole application, given that of its spec. */
export function applicationSchema(kind: string, spec: Schema): Schema {
  return {
    type: 'object',
    description: `${kind} is a Cozystack application, which Flux installs from a Helm chart.`,
    properties: { appVersion: text('Accepted and ignored.'), spec, status: STATUS_SCHEMA },
  };
}

/** Charts take undocumented values, so no client may prune them. */
function keepingUnknownKeys(spec: Schema): Schema {
  return spec.additionalProperties === undefined ? { ...spec, 'x-kubernetes-preserve-unknown-fields': true } : spec;
}

export function applicationInfo(definition: Definition): ResourceInfo {
  const { kind, plural, singular, shortNames, schema, defaultRules } = definition;
  const spec = keepingUnknownKeys(schema);
  const info: ResourceInfo = {
    group: APPS_GROUP,
    version: APPS_VERSION,
    kind,
    plural,
    singular,
    namespaced: true,
    verbs: ['create', 'delete', 'deletecollection', 'get', 'list', 'patch', 'update', 'watch'],
    shortNames: nonEmpty(shortNames),
    categories: ['cozy'],
    columns: COLUMNS,
    schema: applicationSchema(kind, spec),
    publishedSchema: applicationSchema(kind, withPlatformFields(spec, defaultRules)),
  };
  const scale = isScalable(schema) ? [SCALE_INFO] : [];
  return { ...info, subresources: [DEFAULTS_INFO, HISTORY_INFO, ...scale, statusSubresource(info)] };
}
