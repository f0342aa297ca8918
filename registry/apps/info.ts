import { APPS_GROUP, APPS_VERSION } from '../../apis/apps/release.js';
import { nonEmpty } from '../../apis/meta/json.js';
import type { Schema } from '../../apis/meta/schema.js';
import { statusSubresource, type ResourceInfo } from '../../apis/meta/types.js';
import { AGE_COLUMN, NAME_COLUMN } from '../generic/columns.js';
import type { Definition } from './definitions/definition.js';
import { withPlatformFields } from './platform-defaults/declare.js';
import { READY_COLUMN, STATUS_COLUMN, VERSION_COLUMN, WORKLOADS_COLUMN } from './status/columns.js';
import { STATUS_SCHEMA } from './status/schema.js';
import { DEFAULTS_INFO } from './subresources/defaults-info.js';
import { HISTORY_INFO } from './subresources/history-info.js';
import { isScalable, SCALE_INFO } from './subresources/scale-info.js';

const COLUMNS = [NAME_COLUMN, READY_COLUMN, WORKLOADS_COLUMN, AGE_COLUMN, VERSION_COLUMN];

/** The schema of a whole application, given that of its spec. */
export function applicationSchema(kind: string, spec: Schema): Schema {
  return {
    type: 'object',
    description: `${kind} is a Cozystack application, which Flux installs from a Helm chart.`,
    properties: { appVersion: { type: 'string', description: 'Accepted and ignored.' }, spec, status: STATUS_SCHEMA },
  };
}

/** Charts take undocumented values, so no client may prune them. */
function keepingUnknownKeys(spec: Schema): Schema {
  return spec.additionalProperties === undefined ? { ...spec, 'x-kubernetes-preserve-unknown-fields': true } : spec;
}

export function applicationInfo(definition: Definition): ResourceInfo {
  const { kind, plural, singular, shortNames, schema, defaultRules, printerColumns, selectableFields } = definition;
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
    // STATUS is last, since it is long.
    columns: [...COLUMNS, ...printerColumns, STATUS_COLUMN],
    selectableFields: nonEmpty(selectableFields),
    schema: applicationSchema(kind, spec),
    publishedSchema: applicationSchema(kind, withPlatformFields(spec, defaultRules)),
  };
  const scale = isScalable(schema) ? [SCALE_INFO] : [];
  return { ...info, subresources: [DEFAULTS_INFO, HISTORY_INFO, ...scale, statusSubresource(info)] };
}
