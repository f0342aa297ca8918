import { SCALE_SUBRESOURCE } from '../../../apis/apps/release.js';
import { getPath } from '../../../apis/meta/json.js';
import { schemaAt, type Schema } from '../../../apis/meta/schema.js';
import type { Column, SubresourceInfo } from '../../../apis/meta/types.js';
import { AGE_COLUMN, NAME_COLUMN } from '../../generic/columns.js';

/** Whether a kind with this schema of its spec has the subresource. */
export function isScalable(spec: Schema): boolean {
  return schemaAt(spec, ['replicas'])?.type === 'integer';
}

const DESIRED = 'How many replicas the spec asks for.';
const APPLIED = 'The same once Flux has applied the spec, and 0 until then. It does not count Pods.';

const column = (name: string, part: string, description: string): Column => ({
  name,
  type: 'integer',
  description,
  cell: (scale) => Number(getPath(scale, [part, 'replicas']) ?? 0),
});

const replicas = (description: string): Schema => ({ type: 'integer', format: 'int32', description });

export const SCALE_INFO: SubresourceInfo = {
  name: SCALE_SUBRESOURCE,
  group: 'autoscaling',
  version: 'v1',
  kind: 'Scale',
  verbs: ['get', 'patch', 'update'],
  columns: [NAME_COLUMN, column('DESIRED', 'spec', DESIRED), column('AVAILABLE', 'status', APPLIED), AGE_COLUMN],
  schema: {
    type: 'object',
    description: "Scale is an application's count of replicas.",
    properties: {
      spec: { type: 'object', description: 'What is asked for.', properties: { replicas: replicas(DESIRED) } },
      status: { type: 'object', description: 'Set by the server.', properties: { replicas: replicas(APPLIED) } },
    },
  },
};
