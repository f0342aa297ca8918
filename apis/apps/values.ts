import type { HelmRelease } from '../helm/types.js';
import { entriesOf, isObject, type JsonObject } from '../meta/json.js';

/** Top-level values whose keys start with `_`, such as `_cluster`, are the platform's own. */
export function isReserved(key: string): boolean {
  return key.startsWith('_');
}

/** The application's spec, as it is stored. */
export function callersValues({ spec }: HelmRelease): JsonObject | undefined {
  const values = spec?.values;
  if (!isObject(values)) return undefined;
  return Object.keys(values).some(isReserved)
    ? Object.fromEntries(entriesOf(values).filter(([key]) => !isReserved(key)))
    : values;
}
