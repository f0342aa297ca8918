import type { Logger } from 'pino';
import { describeFieldError, show, type FieldError } from '../../apis/field-errors.js';
import { getPath, isObject, jsonEqual, type JsonObject } from '../../apis/json.js';
import type { KubeObject, UserInfo } from '../../apis/meta.js';
import type { ResourceInfo } from '../../apis/resource-info.js';
import { badRequest, invalid } from '../../apis/status.js';
import { applyDefaults, fillRequiredInCollections } from '../../openapi/defaults.js';
import { normalizeNulls, nullWarning } from '../../openapi/nulls.js';
import { withoutReadDefaults } from '../../openapi/undefault.js';
import { unknownKeyWarnings } from '../../openapi/unknown-keys.js';
import { SchemaValidator } from '../../openapi/validate.js';
import type { RequestContext } from '../resource.js';
import type { Edit, Write } from '../store/strategy.js';
import type { Definition } from './definitions/definition.js';
import { legacyPresets } from './kinds/deprecations.js';
import { rulesForKind } from './kinds/kind-rules.js';
import { isReserved, type Application } from './mapping.js';
import { isUnset } from './platform-defaults/fill.js';
import type { PlatformFiller } from './platform-defaults/filler.js';
import { keepPlatformDefaults } from './platform-defaults/keep.js';
import { isSet } from './platform-defaults/record.js';

export interface SpecPolicy {
  specValidation: 'enforce' | 'warn';
  specValidationExemptGroups: readonly string[];
}

export interface SpecRulesParts {
  filler: PlatformFiller;
  policy: SpecPolicy;
  log: Logger;
}

/** What happens to a spec on its way in: both sorts of default, nulls, warnings and validation. */
export class SpecRules {
  readonly #definition: Definition;
  readonly #info: ResourceInfo;
  readonly #parts: SpecRulesParts;
  readonly #validator: SchemaValidator;

  constructor(definition: Definition, info: ResourceInfo, parts: SpecRulesParts) {
    this.#definition = definition;
    this.#info = info;
    this.#parts = parts;
    this.#validator = new SchemaValidator(definition.schema, 'spec');
  }

  /** Puts back the platform defaults that an edit lost, and takes out the schema defaults that it only read. */
  toStored({ proposed, stored, named, removed = [], applied, restated }: Edit, context: RequestContext): Application {
    const sent = specOf(proposed);
    if (!stored) return { ...proposed, appVersion: undefined, spec: sent, status: undefined };

    const { spec: storedSpec, status } = stored as Application;
    const namedSpec = isObject(named?.['spec']) ? named['spec'] : undefined;
    const appliedSpec = applied ? namedSpec : undefined;
    const kept = keepPlatformDefaults(
      {
        proposed: sent ?? {},
        stored: storedSpec ?? {},
        removed: removed.filter(([root]) => root === 'spec').map((path) => path.slice(1)),
        applied: appliedSpec,
        ignored: restated ? this.#repeatedSchemaDefaults(context, applied ? appliedSpec : sent, stored) : [],
      },
      status?.platformDefaults ?? [],
    );
    if (kept.errors.length) throw invalid(this.#info, proposed.metadata.name ?? '', kept.errors);
    const spec = withoutReadDefaults(this.#definition.schema, {
      proposed: kept.spec,
      stored: storedSpec ?? {},
      named: namedSpec,
    });
    const unchanged = jsonEqual(spec, storedSpec ?? {});
    return withPlatformPaths(
      { ...proposed, appVersion: undefined, spec: unchanged ? storedSpec : spec, status },
      kept.paths,
    );
  }

  async prepare({ context, object, previous }: Write): Promise<Application> {
    const before = previous && (specOf(previous) ?? {});
    let application = object as Application;
    checkReservedKeys(application.spec);
    if (!before) {
      const { spec, paths } = await this.#parts.filler.fill(this.#definition, application.spec, context.signal);
      application = withPlatformPaths({ ...application, spec }, paths);
    }
    const spec = application.spec && this.#normalize(context, application.spec, before);
    if (spec) this.#warn(context, application, spec, before);
    return { ...application, spec };
  }

  async validate({ context, object, previous }: Write): Promise<FieldError[]> {
    const { schema, schemaRules } = this.#definition;
    if (previous && object['spec'] === previous['spec']) return [];
    const spec = applyDefaults(schema, specOf(object));
    const before = previous && applyDefaults(schema, specOf(previous));
    const errors = [...this.#validator.validate(spec, before), ...(await schemaRules.validateAsync(spec, before))];
    if (!previous) this.#parts.filler.checkFilled((object as Application).status?.platformDefaults ?? [], errors);
    if (this.#enforces(context.user)) return errors;
    for (const error of errors) context.warn(describeFieldError(error));
    return [];
  }

  /** What a rule overrode at create must not undo it when the same manifest comes again. */
  #repeatedSchemaDefaults(context: RequestContext, sent: JsonObject | undefined, stored: Application): string[] {
    const { schema, defaultRules } = this.#definition;
    const repeated = defaultRules.filter((rule) => {
      const value = getPath(sent, rule.path);
      const replaces = isSet(value) && !jsonEqual(value, getPath(stored.spec, rule.path));
      return replaces && stored.status?.platformDefaults?.includes(rule.name) && isUnset(rule, schema, sent);
    });
    for (const { name } of repeated) {
      context.warn(`spec.${name}: the schema's default counts as unset, so the platform default stays`);
    }
    return repeated.map(({ name }) => name);
  }

  /** A spec that the write leaves alone is stored as it was, or an edit of a label would start a Helm upgrade. */
  #normalize(context: RequestContext, sent: JsonObject, before: JsonObject | undefined): JsonObject {
    const { schema } = this.#definition;
    if (jsonEqual(sent, before)) return sent;
    const { spec, removed } = normalizeNulls(schema, sent);
    if (removed.length) context.warn(nullWarning(removed));
    return jsonEqual(spec, before) ? spec : fillRequiredInCollections(schema, spec);
  }

  #warn(context: RequestContext, { metadata }: Application, spec: JsonObject, previous: JsonObject | undefined): void {
    const { kind, schema, prefix, defaultRules } = this.#definition;
    const { namespace, name } = metadata;
    const rules = rulesForKind(kind);
    for (const text of rules.warnings?.({ schema, spec, previous, release: prefix + name }) ?? []) context.warn(text);
    if (spec === previous) return;
    const known = [...defaultRules.map(({ path }) => path), ...(rules.platformDefaults?.reads ?? [])];
    for (const text of unknownKeyWarnings(schema, spec, { previous, known })) context.warn(text);
    const presets = legacyPresets(spec).slice(0, MAX_LOGGED_PRESETS);
    if (presets.length)
      this.#parts.log.warn({ kind, namespace, name, presets }, 'an application uses legacy resource presets');
  }

  #enforces({ groups }: UserInfo): boolean {
    const { specValidation, specValidationExemptGroups } = this.#parts.policy;
    return specValidation === 'enforce' && !groups.some((group) => specValidationExemptGroups.includes(group));
  }
}

const MAX_LOGGED_PRESETS = 10;

export function specOf({ spec }: KubeObject): JsonObject | undefined {
  if (spec === undefined || spec === null) return undefined;
  if (!isObject(spec))
    throw badRequest(`spec must be an object, not ${Array.isArray(spec) ? 'a list' : `a ${typeOf(spec)}`}`);
  return spec;
}

function typeOf(scalar: unknown): string {
  return typeof scalar === 'object' ? 'number' : typeof scalar;
}

function checkReservedKeys(spec: JsonObject = {}): void {
  const reserved = Object.keys(spec).find(isReserved);
  if (reserved === undefined) return;
  throw badRequest(
    `the spec key ${show(reserved)} is not allowed: top-level keys that start with "_" are reserved for the platform`,
  );
}

function withPlatformPaths(application: Application, paths: string[]): Application {
  if (paths.length === 0 && !application.status?.platformDefaults) return application;
  return { ...application, status: { ...application.status, platformDefaults: paths.length ? paths : undefined } };
}
