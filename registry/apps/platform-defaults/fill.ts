import { toCel } from '../../../apis/cel/environment.js';
import { TooHeavy } from '../../../apis/flowcontrol/too-heavy.js';
import { getOwn, getPath, isObject, jsonEqual, withPath, type Json, type JsonObject } from '../../../apis/meta/json.js';
import { memberSchema, type Schema } from '../../../apis/meta/schema.js';
import { applyDefaults } from '../../../openapi/defaulting/defaults.js';
import type { BuiltInDefaults, DefaultRule } from './rules.js';
import { mapAt, scalarAsText } from './values.js';

/** A rule's `when` cannot be evaluated. CEL's own message is left out, because it could quote the platform's values. */
export class RuleFailure extends Error {}

export interface Filled {
  spec: JsonObject | undefined;
  /** Dotted and sorted. */
  paths: string[];
}

/** What a kind's definition says about its platform defaults. */
export interface DefaultedKind {
  schema: Schema;
  defaultRules: readonly DefaultRule[];
  kindRules: { platformDefaults?: BuiltInDefaults };
}

/**
 * Fills what the caller left unset from the platform's `_cluster` values, and leaves the rest as it was written. Of the
 * rules for one path, the first that applies wins. Throws `UnreadableValues` or `RuleFailure`.
 */
export function fillPlatformDefaults(
  { schema, defaultRules, kindRules }: DefaultedKind,
  sent: JsonObject | undefined,
  values: JsonObject,
): Filled {
  const cluster = kindRules.platformDefaults?.normalize(values) ?? values;
  let spec = sent;
  const paths = new Set<string>();
  for (const rule of defaultRules) {
    // The value is read even if it is not needed, so that bad platform values fail every create of the kind alike.
    const value = valueOf(rule, schema, cluster);
    if (value === undefined || paths.has(rule.name) || !isUnset(rule, schema, sent)) continue;
    const filled = applies(rule, sent ?? {}, cluster) ? withPath(spec, rule.path, value) : undefined;
    if (!isObject(filled)) continue;
    spec = filled;
    paths.add(rule.name);
  }
  return { spec, paths: [...paths].sort() };
}

function valueOf({ from, value, path }: DefaultRule, schema: Schema, cluster: JsonObject): Json | undefined {
  if (!from) return value;
  let found: Json | undefined = cluster;
  for (const [depth, key] of from.entries()) {
    found = getOwn<Json | undefined>(mapAt(found, ['_cluster', ...from.slice(0, depth)].join('.')), key);
  }
  if (found === undefined || found === null || isEmptyValue(found)) return undefined;
  return path.reduce<Schema | undefined>(memberSchema, schema)?.type === 'string' ? scalarAsText(found) : found;
}

export function isEmptyValue(value: Json): boolean {
  return value === '' || ((Array.isArray(value) || isObject(value)) && Object.keys(value).length === 0);
}

/** Absent, null or, if the rule says so, equal to the schema's default. */
export function isUnset(
  { path, overSchemaDefault }: DefaultRule,
  schema: Schema,
  spec: JsonObject | undefined,
): boolean {
  const value = getPath(spec, path);
  return value === undefined || value === null || (overSchemaDefault && isSchemaDefault(schema, spec, path));
}

export function isSchemaDefault(schema: Schema, spec: JsonObject | undefined, path: string[]): boolean {
  const shown = (candidate: Json | undefined): Json | undefined =>
    getPath(applyDefaults(schema, isObject(candidate) ? candidate : undefined), path);
  const own = path.reduce<Schema | undefined>(memberSchema, schema)?.default;
  const defaults = [shown(undefined), own === undefined ? undefined : shown(withPath({}, path, own))];
  return defaults.some((fallback) => jsonEqual(shown(spec), fallback));
}

function applies({ name, when }: DefaultRule, spec: JsonObject, cluster: JsonObject): boolean {
  if (!when) return true;
  let verdict: unknown;
  try {
    verdict = when.evaluate({ spec: toCel(spec), cluster: toCel(cluster) });
  } catch (error) {
    if (error instanceof TooHeavy) throw error;
    throw new RuleFailure(
      `the condition of the rule for ${name} cannot be evaluated; guard a field that may be absent with has()`,
    );
  }
  if (typeof verdict !== 'boolean') throw new RuleFailure(`the condition of the rule for ${name} is not true or false`);
  return verdict;
}
