import { toCel } from '../../../apis/cel/environment.js';
import { TooHeavy } from '../../../apis/flowcontrol/too-heavy.js';
import type { FieldError } from '../../../apis/meta/field-errors.js';
import { getOwn, type Json, type JsonObject } from '../../../apis/meta/json.js';
import { schemaAt, type Schema } from '../../../apis/meta/schema.js';
import { applyDefaults } from '../../../openapi/defaulting/defaults.js';
import type { SchemaValidator } from '../../../openapi/validation/validate.js';
import {
  invalidPaths,
  isEmptyValue,
  isSchemaDefault,
  isSet,
  readsTheSame,
  sortedSet,
  valueAt,
  withoutValues,
  withValues,
} from './fields.js';
import { partialSpecRules } from './partial-spec.js';
import type { BuiltInDefaults, DefaultRule } from './rules.js';
import { mapAt, scalarAsText, type PlatformValues } from './values.js';

/** A rule's `when` cannot be evaluated. CEL's own message is left out, because it could quote the platform's values. */
export class RuleFailure extends Error {}

export interface Filled {
  spec: JsonObject | undefined;
  /** Dotted and sorted. */
  paths: string[];
}

/** What a kind's definition says about its platform defaults. */
export interface DefaultedKind {
  plural: string;
  schema: Schema;
  schemaValidator: SchemaValidator;
  validateMemory(spec: JsonObject): FieldError[];
  defaultRules: readonly DefaultRule[];
  kindRules: { platformDefaults?: BuiltInDefaults };
}

export interface DefaultsOptions {
  /** The Secret's key application-defaults.yaml counts. */
  applicationDefaults?: boolean;
}

type RuleWithValue = DefaultRule & { value: Json };

/** The platform defaults of one kind, as one read of the Secret gives them. */
export class KindDefaults {
  /** The paths for which a rule has a value. Its `when` may still keep it from a given spec. */
  readonly paths: readonly string[];
  /** Those of them that application-defaults.yaml sets. */
  readonly partialSpecPaths: readonly string[];
  readonly #kind: DefaultedKind;
  readonly #cluster: JsonObject;
  readonly #rules: readonly RuleWithValue[];

  /** Throws `UnreadableValues`. It reads every value, so bad ones fail each create of the kind alike. */
  constructor(kind: DefaultedKind, values: PlatformValues, { applicationDefaults }: DefaultsOptions) {
    const partialSpec = applicationDefaults ? partialSpecRules(kind, values.applicationDefaults) : [];
    this.partialSpecPaths = partialSpec.map(({ name }) => name);
    const declared = kind.defaultRules.filter(({ name }) => !this.partialSpecPaths.includes(name));
    const cluster = declared.length ? values.cluster : {};
    this.#kind = kind;
    this.#cluster = kind.kindRules.platformDefaults?.normalize(cluster) ?? cluster;
    this.#rules = [...declared, ...partialSpec].flatMap((rule) => {
      const value = valueOf(rule, kind.schema, this.#cluster);
      return value === undefined ? [] : [{ ...rule, value }];
    });
    this.paths = sortedSet(this.#rules.map(({ name }) => name));
  }

  /**
   * Fills what the caller left unset, and leaves the rest as it was written. Of the rules for one path, the first that
   * applies wins. Throws `RuleFailure`.
   */
  fill(sent: JsonObject | undefined, only: readonly string[] = this.paths): Filled {
    const values = new Map<string, Json>();
    for (const rule of this.#rules) {
      if (!only.includes(rule.name) || values.has(rule.name) || !isUnset(rule, this.#kind.schema, sent)) continue;
      if (applies(rule, sent ?? {}, this.#cluster)) values.set(rule.name, rule.value);
    }
    const spec = values.size ? withValues(sent, values) : sent;
    return { spec, paths: [...values.keys()].filter((path) => isSet(valueAt(spec, path))).sort() };
  }

  /** What the platform would give one field, had the caller left it unset. */
  valueFor(sent: JsonObject | undefined, path: string): Json | undefined {
    try {
      return valueAt(this.fill(withoutValues(sent, [path]), [path]).spec, path);
    } catch (error) {
      // A rule that the caller has made needless, by setting the field, must not fail the request.
      if (error instanceof RuleFailure) return undefined;
      throw error;
    }
  }

  /** Those of the paths at which the caller has sent the platform's own value. */
  matchingPaths(sent: JsonObject | undefined, paths: readonly string[]): string[] {
    const holds = (path: string, value: Json | undefined): boolean =>
      readsTheSame(this.#kind.schema, path, valueAt(sent, path), value);
    const candidates = paths.filter((path) =>
      this.#rules.some(({ name, value }) => name === path && holds(path, value)),
    );
    // A rule's `when` is about what the caller chose, and a form repeats all that a dry run has filled.
    const chosen = withoutValues(sent, candidates);
    return candidates.filter((path) => holds(path, this.valueFor(chosen, path)));
  }

  /** Those of the paths whose value the schema or the memory floor refuses, whatever the rest of a spec holds. */
  refusedPaths(paths: readonly string[]): string[] {
    const { schema, schemaValidator } = this.#kind;
    const rules = this.#rules.filter(({ name }) => paths.includes(name));
    if (rules.length === 0) return [];
    const spec = withValues(
      {},
      rules.toReversed().map(({ name, value }) => [name, value]),
    );
    const errors = [...schemaValidator.validate(applyDefaults(schema, spec)), ...this.#kind.validateMemory(spec)];
    return invalidPaths(paths, errors);
  }
}

function valueOf({ from, value, path }: DefaultRule, schema: Schema, cluster: JsonObject): Json | undefined {
  if (!from) return value;
  let found: Json | undefined = cluster;
  for (const [depth, key] of from.entries()) {
    found = getOwn<Json | undefined>(mapAt(found, ['_cluster', ...from.slice(0, depth)].join('.')), key);
  }
  if (!isSet(found) || isEmptyValue(found)) return undefined;
  return schemaAt(schema, path)?.type === 'string' ? scalarAsText(found) : found;
}

/** Absent, null or, if the rule says so, equal to the schema's default. */
export function isUnset(
  { name, overSchemaDefault }: DefaultRule,
  schema: Schema,
  spec: JsonObject | undefined,
): boolean {
  return !isSet(valueAt(spec, name)) || (overSchemaDefault && isSchemaDefault(schema, spec, name));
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
