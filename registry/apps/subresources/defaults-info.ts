import { APPS_GROUP, APPS_VERSION, DEFAULTS_SUBRESOURCE } from '../../../apis/apps/release.js';
import type { Schema } from '../../../apis/meta/schema.js';
import type { Column, SubresourceInfo } from '../../../apis/meta/types.js';
import { AGE_COLUMN, NAME_COLUMN } from '../../generic/columns.js';
import { STATES, type FieldState } from '../platform-defaults/state.js';

const anyValue = (description: string): Schema => ({
  description,
  nullable: true,
  'x-kubernetes-preserve-unknown-fields': true,
});

const FIELD_SCHEMA: Schema = {
  type: 'object',
  properties: {
    path: { type: 'string', description: 'Dotted, within the spec.' },
    state: {
      type: 'string',
      enum: Object.keys(STATES),
      description: Object.entries(STATES)
        .map(([state, meaning]) => `${state}: ${meaning}`)
        .join('\n'),
    },
    stored: anyValue('The stored value, or null.'),
    current: anyValue('The value that a create would get today, or null.'),
  },
};

const OUTDATED_COLUMN: Column = {
  name: 'OUTDATED',
  type: 'string',
  description: 'The fields whose platform default has changed.',
  cell: ({ fields = [] }) =>
    (fields as FieldState[])
      .filter(({ state }) => state === 'changed')
      .map(({ path }) => path)
      .join() || '<none>',
};

export const DEFAULTS_INFO: SubresourceInfo = {
  name: DEFAULTS_SUBRESOURCE,
  group: APPS_GROUP,
  version: APPS_VERSION,
  kind: 'ApplicationDefaults',
  verbs: ['create', 'get'],
  columns: [NAME_COLUMN, OUTDATED_COLUMN, AGE_COLUMN],
  schema: {
    type: 'object',
    description: "ApplicationDefaults compares an application with today's platform defaults. A POST takes them.",
    properties: {
      fields: {
        type: 'array',
        description:
          'Each field that the platform has filled, or would fill today. A POST that sends them takes no other values.',
        items: FIELD_SCHEMA,
      },
      lastRefreshGeneration: {
        type: 'integer',
        format: 'int64',
        description:
          'The generation of the application that last moved or removed a platform default. Ignored in a POST.',
      },
      paths: {
        type: 'array',
        description: 'In a POST, the fields to take. If it is left out, they are those whose state is changed.',
        items: { type: 'string' },
      },
    },
  },
};
