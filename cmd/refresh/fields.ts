import { jsonEqual } from '../../apis/meta/json.js';
import { selectsPath } from '../../diagnostics/selection.js';
import type { FieldState } from '../../registry/apps/platform-defaults/state.js';
import type { Defaults } from '../applications/api.js';

export interface SortedFields {
  /** To be taken. */
  changes: FieldState[];
  /** Only `--path` takes these: the `missing`, `schema-default` and `unrecorded` ones. */
  others: FieldState[];
  /** Only `--remove-withdrawn` removes these, so that a lost Secret or a misspelt key strips no fleet. */
  withdrawn: FieldState[];
}

export interface FieldOptions {
  paths: string[];
  removeWithdrawn: boolean;
}

/** Sorts the selected fields by what a refresh does with them. The owner's own and the current ones are in no group. */
export function sortFields(fields: FieldState[], { paths, removeWithdrawn }: FieldOptions): SortedFields {
  const groupOf = ({ state, current }: FieldState): keyof SortedFields | undefined => {
    if (state === 'chosen' || state === 'current') return undefined;
    if (current !== null) return state === 'changed' || paths.length ? 'changes' : 'others';
    // Without a record, a value for which the platform has no default is most likely the owner's.
    if (state !== 'changed') return undefined;
    return removeWithdrawn ? 'changes' : 'withdrawn';
  };
  const sorted: SortedFields = { changes: [], others: [], withdrawn: [] };
  for (const field of fields) {
    const group = groupOf(field);
    if (group && selectsPath(paths, field.path)) sorted[group].push(field);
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
