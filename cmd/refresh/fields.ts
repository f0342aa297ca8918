import { jsonEqual } from '../../apis/meta/json.js';
import { selectsPath } from '../../diagnostics/selection.js';
import type { FieldState } from '../../registry/apps/platform-defaults/state.js';
import type { Defaults } from './api.js';

export interface SortedFields {
  /** To be taken. */
  changes: FieldState[];
  /** They have today's value already. */
  current: FieldState[];
  /** Only `--path` takes these: the `missing`, `schema-default` and `unrecorded` ones. */
  others: FieldState[];
  /** Only `--path` removes these, so that a deleted Secret strips no fleet. */
  withdrawn: FieldState[];
}

/** Sorts the selected fields by what a refresh does with them. The owner's own are in no group. */
export function sortFields(fields: FieldState[], paths: string[]): SortedFields {
  const groupOf = ({ state, current }: FieldState): keyof SortedFields => {
    if (state === 'current') return 'current';
    if (paths.length) return 'changes';
    if (current === null) return 'withdrawn';
    return state === 'changed' ? 'changes' : 'others';
  };
  const sorted: SortedFields = { changes: [], current: [], others: [], withdrawn: [] };
  for (const field of fields) {
    if (field.state !== 'chosen' && selectsPath(paths, field.path)) sorted[groupOf(field)].push(field);
  }
  return sorted;
}

export function fieldAt({ fields }: Defaults, path: string): FieldState | undefined {
  return fields.find((field) => field.path === path);
}

/** The planned changes whose new value the application does not hold. A removed default is not listed at all. */
export function notTaken(changes: FieldState[], defaults: Defaults): FieldState[] {
  return changes.filter(({ path, current }) => {
    const field = fieldAt(defaults, path);
    // What is stored may also hold the schema's defaults within a list or a map. The server calls that current too.
    const held = field?.state === 'current' ? [field.stored, field.current] : [field?.stored ?? null];
    return !held.some((value) => jsonEqual(value, current));
  });
}

export function pathsOf(fields: FieldState[]): string[] {
  return fields.map(({ path }) => path);
}

export function listPaths(fields: FieldState[]): string {
  return pathsOf(fields).join(', ');
}
