import { getPath } from '../../apis/meta/json.js';
import type { Column } from '../../apis/meta/resource-info.js';
import type { Condition, KubeObject } from '../../apis/meta/types.js';

export const NAME_COLUMN: Column = {
  name: 'NAME',
  type: 'string',
  format: 'name',
  description: 'The name of the object.',
  cell: ({ metadata }) => metadata.name ?? '',
};

export const AGE_COLUMN: Column = {
  name: 'AGE',
  type: 'string',
  description: 'The time since it was created.',
  cell: 'age',
};

export const READY_COLUMN: Column = {
  name: 'READY',
  type: 'string',
  description: 'Whether Flux has applied the present spec.',
  cell: (object) => conditionStatus(object, 'Ready') ?? 'Unknown',
};

export const VERSION_COLUMN: Column = {
  name: 'VERSION',
  type: 'string',
  description: 'The revision of the chart.',
  cell(object) {
    const version = getPath(object, ['status', 'version']);
    if (typeof version !== 'string' || !version) return '<unknown>';
    return version.slice(version.lastIndexOf('+') + 1) || version;
  },
};

export function conditionStatus(object: KubeObject, type: string): string | undefined {
  const conditions = getPath(object, ['status', 'conditions']) as Condition[] | undefined;
  return conditions?.find((condition) => condition.type === type)?.status;
}
