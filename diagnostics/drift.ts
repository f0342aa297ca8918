import type { HelmRelease } from '../apis/helm/types.js';
import { entriesOf, getPath, isObject, jsonEqual, type Json, type JsonObject } from '../apis/meta/json.js';
import type { Definition } from '../registry/apps/definitions/definition.js';
import { toApplication } from '../registry/apps/mapping.js';
import { fillFor, isEmpty, isSchemaDefault } from '../registry/apps/platform-defaults/fill.js';
import { isSet, recordedPaths } from '../registry/apps/platform-defaults/record.js';

export type Drift = {
  path: string;
  /**
   * `changed`: the platform filled it. `missing`: it is unset. `schema-default`: it holds what a form sends unasked.
   * `unrecorded`: the release has no record of who chose it, so it counts as the platform's.
   */
  reason: 'changed' | 'missing' | 'schema-default' | 'unrecorded';
  /** Null where there is none. */
  stored: Json;
  current: Json;
};

/**
 * Where an application differs from what a create would give it today, leaving out its owner's own choices.
 * Throws `UnreadableValues` or `RuleFailure`.
 */
export function driftOf(definition: Definition, release: HelmRelease, cluster: JsonObject): Drift[] {
  const { spec = {}, status } = toApplication(definition, release);
  const storedAt = (path: string): Json => getPath(spec, path.split('.')) ?? null;
  const recorded = recordedPaths(release) !== undefined;
  const platforms = (status?.platformDefaults ?? []).filter((path) => recorded || !isEmpty(storedAt(path)));

  // An empty value opts out. Any other schema default may be a form's, whatever the rule says.
  const defaultRules = definition.defaultRules.map((rule) => ({
    ...rule,
    overSchemaDefault: rule.overSchemaDefault || !isEmpty(storedAt(rule.name)),
  }));
  const asSent = platforms.reduce((rest, path) => without(rest, path.split('.')), spec);
  const today = fillFor({ ...definition, defaultRules }, asSent, cluster);

  return [...new Set([...platforms, ...today.paths])].sort().flatMap((path): Drift[] => {
    const stored = storedAt(path);
    const current = today.paths.includes(path) ? (getPath(today.spec, path.split('.')) ?? null) : null;
    if (jsonEqual(stored, current)) return [];
    if (!platforms.includes(path))
      return [{ path, reason: isSet(stored) ? 'schema-default' : 'missing', stored, current }];
    if (recorded) return [{ path, reason: 'changed', stored, current }];
    if (!isSchemaDefault(definition.schema, spec, path.split('.')))
      return [{ path, reason: 'unrecorded', stored, current }];
    return isSet(current) ? [{ path, reason: 'schema-default', stored, current }] : [];
  });
}

function without(object: JsonObject, [key, ...rest]: readonly string[]): JsonObject {
  const entries = entriesOf(object).filter(([name]) => name !== key || rest.length > 0);
  return Object.fromEntries(
    entries.map(([name, value]) => [name, name === key && isObject(value) ? without(value, rest) : value]),
  );
}
