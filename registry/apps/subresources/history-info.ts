import { APPS_GROUP, APPS_VERSION, HISTORY_SUBRESOURCE } from '../../../apis/apps/release.js';
import type { JsonObject } from '../../../apis/meta/json.js';
import type { Schema } from '../../../apis/meta/schema.js';
import type { Column, KubeObject, SubresourceInfo } from '../../../apis/meta/types.js';
import { AGE_COLUMN, NAME_COLUMN } from '../../generic/columns.js';

/** One item of an ApplicationHistory's `revisions`. */
export type ShownRevision = {
  revision: number;
  time?: string;
  user?: string;
  manager?: string;
  paths: string[];
  platformDefaults?: string[];
  spec: JsonObject;
};

const paths = (description: string): Schema => ({ type: 'array', items: { type: 'string' }, description });

const REVISION_SCHEMA: Schema = {
  type: 'object',
  properties: {
    revision: { type: 'integer', format: 'int64', description: 'Counts the changes of the spec, from 1.' },
    time: { type: 'string', format: 'date-time', description: 'When it was stored.' },
    user: {
      type: 'string',
      description: 'Who stored it. Absent, as time and manager are, if it did not come through this API.',
    },
    manager: { type: 'string', description: 'The field manager of that write.' },
    paths: paths('The fields that differ from the revision before: dotted, within the spec, and only the first 30.'),
    platformDefaults: paths('The fields that held platform defaults.'),
    spec: {
      type: 'object',
      description: 'The spec as it was stored, without schema defaults.',
      'x-kubernetes-preserve-unknown-fields': true,
    },
  },
};

function revisionsOf({ revisions = [] }: KubeObject): ShownRevision[] {
  return revisions as ShownRevision[];
}

const COLUMNS: Column[] = [
  NAME_COLUMN,
  {
    name: 'REVISIONS',
    type: 'string',
    description: 'The revisions that are kept.',
    cell: (history) =>
      revisionsOf(history)
        .map(({ revision }) => revision)
        .join() || '<none>',
  },
  {
    name: 'CHANGED-BY',
    type: 'string',
    description: 'Who stored the present spec.',
    cell: (history) => revisionsOf(history).at(-1)?.user ?? '<unknown>',
  },
  AGE_COLUMN,
];

export const HISTORY_INFO: SubresourceInfo = {
  name: HISTORY_SUBRESOURCE,
  group: APPS_GROUP,
  version: APPS_VERSION,
  kind: 'ApplicationHistory',
  verbs: ['create', 'get'],
  columns: COLUMNS,
  schema: {
    type: 'object',
    description: "ApplicationHistory has the last revisions of an application's spec. A POST restores one.",
    properties: {
      revisions: {
        type: 'array',
        description: 'Oldest first. The last is the present spec. Ignored in a POST.',
        items: REVISION_SCHEMA,
      },
      revision: { type: 'integer', format: 'int64', description: 'In a POST, the revision to restore.' },
    },
  },
};
