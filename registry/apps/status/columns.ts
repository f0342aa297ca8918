import { getPath } from '../../../apis/meta/json.js';
import { findCondition, type Column, type Condition, type KubeObject } from '../../../apis/meta/types.js';
import { textCell } from '../../generic/columns.js';
import { applicationState } from './state.js';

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

export const WORKLOADS_COLUMN: Column = {
  name: 'WORKLOADS',
  type: 'string',
  description: 'Whether the workloads are operational.',
  cell: (object) => conditionStatus(object, 'WorkloadsReady') ?? '<none>',
};

export const STATUS_COLUMN: Column = {
  name: 'STATUS',
  type: 'string',
  description: "Flux's message, or that the application is terminating, suspended or waiting for Flux.",
  priority: 1,
  cell: (object) => textCell(applicationState(object).message),
};

export function conditionStatus(object: KubeObject, type: string): string | undefined {
  return findCondition(object as { status?: { conditions?: Condition[] } }, type)?.status;
}
