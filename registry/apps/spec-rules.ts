import type { Logger } from 'pino';
import { isReserved } from '../../apis/apps/values.js';
import { describeFieldError, show, type FieldError } from '../../apis/meta/field-errors.js';
import { getPath, isNumber, isObject, jsonEqual, nonEmpty, type JsonObject } from '../../apis/meta/json.js';
import { badRequest, invalid } from '../../apis/meta/status.js';
import type { KubeObject, ResourceInfo } from '../../apis/meta/types.js';
import { fillRequiredInCollections } from '../../openapi/defaulting/defaults.js';
import { dropNulls, nullWarning } from '../../openapi/defaulting/nulls.js';
import { withoutReadDefaults } from '../../openapi/defaulting/undefault.js';
import { unknownKeyErrors, unknownKeyWarnings } from '../../openapi/validation/unknown-keys.js';
import type { RequestContext } from '../generic/resource.js';
import type { Edit, Stored, Write, WriteRules } from '../generic/store/strategy.js';
import { conditionStatus } from './status/columns.js';
import type { Definition } from './definitions/definition.js';
import { legacyPresets } from './kinds/deprecations.js';
import { namedFields } from './manifest.js';
import type { Application } from './mapping.js';
import type { PlatformDefaulter } from './platform-defaults/defaulter.js';
import { keepPlatformDefaults, repeatedSchemaDefaults } from './platform-defaults/keep.js';
import type { DefaultsOptions } from './platform-defaults/kind-defaults.js';
import { listedPaths } from './platform-defaults/record.js';
import { DefaultedWrites } from './platform-defaults/writes.js';

export interface SpecPolicy extends DefaultsOptions {
  specValidation: 'enforce' | 'strict' | 'warn';
  specValidationExemptGroups: readonly string[];
}

export interface SpecRulesParts {
  defaulter: PlatformDefaulter;
  policy: SpecPolicy;
  log: Logger;
}

/** What happens to a spec on its way in: both sorts of default, nulls, warnings and validation. */
export function specRules(
  definition: Definition,
  info: ResourceInfo,
  { defaulter, policy, log }: SpecRulesParts,
): Required<Pick<WriteRules, 'toStored' | 'prepare' | 'validate'>> {
  const { kind, kindRules, schema, prefix, defaultRules } = definition;
  const defaults = new DefaultedWrites(definition, defaulter);
  /** Under `strict`. `prepare` finds them, since it knows the platform's paths, and `validate` reports them. */
  const refusedKeys = new WeakMap<Edit, FieldError[]>();

  function modeFor({ user }: RequestContext): SpecPolicy['specValidation'] {
    const exempt = user.groups.some((group) => policy.specValidationExemptGroups.includes(group));
    return exempt ? 'warn' : policy.specValidation;
  }

  /** Drops nulls that would hide a default, puts back platform defaults, and removes defaults that were only read. */
  function toStored(edit: Edit, context: RequestContext): Application {
    const { proposed, stored, removed = [], defaulted = [] } = edit;
    const withoutNulls = (spec: JsonObject | undefined): JsonObject | undefined =>
      spec && dropNulls(schema, spec, stored && specOf(stored)).spec;
    const sent = withoutNulls(specOf(proposed));
    if (!stored) return { ...proposed, appVersion: undefined, spec: sent, status: undefined };

    const { spec: storedSpec, status } = stored as Application;
    const refreshed = defaulted.map((path) => path.slice(1).join('.'));
    if (edit.restored) {
      const spec = jsonEqual(sent, storedSpec ?? {}) ? storedSpec : sent;
      return withPlatformPaths({ ...proposed, appVersion: undefined, spec, status }, refreshed);
    }
    const { named, isManifest } = namedFields(schema, edit, stored);
    const applied = edit.applied ? withoutNulls(named) : undefined;
    const restated = edit.restated || isManifest;
    const ignored = restated ? repeatedSchemaDefaults(definition, edit.applied ? applied : sent, stored) : [];
    for (const path of ignored) {
      context.warn(`spec.${path}: the schema's default counts as unset, so the platform default stays`);
    }
    const kept = keepPlatformDefaults(
      schema,
      {
        proposed: sent ?? {},
        stored: storedSpec ?? {},
        removed: removed.filter(([root]) => root === 'spec').map((path) => path.slice(1)),
        applied,
        ignored,
        refreshed,
      },
      listedPaths(status),
    );
    if (kept.errors.length) throw invalid(info, proposed.metadata.name ?? '', kept.errors);
    const spec = withoutReadDefaults(schema, { proposed: kept.spec, stored: storedSpec ?? {}, named });
    const unchanged = jsonEqual(spec, storedSpec ?? {});
    return withPlatformPaths(
      { ...proposed, appVersion: undefined, spec: unchanged ? storedSpec : spec, status },
      kept.paths,
    );
  }

  async function prepare(write: Write, edit: Edit): Promise<Stored<Application>> {
    const { context, object, previous } = write;
    const before = previous && (specOf(previous) ?? {});
    checkReservedKeys(specOf(object));
    const defaulted = await defaults.decide(write, edit);
    const application = withPlatformPaths({ ...object, spec: defaulted.spec }, defaulted.paths);
    warnOfNulls(context, edit, application, before);
    const changed = !jsonEqual(application.spec ?? {}, before);
    // A spec that the write leaves alone is stored as it was, or an edit of a label would start a Helm upgrade.
    const sent = application.spec;
    const spec = sent && changed ? fillRequiredInCollections(schema, sent) : sent;
    const suspended = previous && conditionStatus(previous, 'Suspended') === 'True';
    if (suspended && !jsonEqual(spec ?? {}, before)) context.warn(SUSPENDED_WARNING);
    if (spec) {
      warnOfFields(write, spec, before);
      refusedKeys.set(edit, checkUnknownKeys(context, spec, before, [...defaulted.paths, ...defaulted.offered]));
    }
    return { ...application, spec };
  }

  async function validate(write: Write, edit: Edit): Promise<FieldError[]> {
    const { context, object, previous } = write;
    if (previous && object['spec'] === previous['spec']) return [];
    const [spec, before] = [specOf(object), previous && (specOf(previous) ?? {})];
    const enforced = modeFor(context) !== 'warn';
    const ofSchema = await definition.validateSpec(spec, before, enforced);
    const ofMemory = definition.validateMemory(spec, before);
    defaults.checkFilled(write, edit, [...ofSchema, ...ofMemory]);
    if (enforced) {
      const others = [...ofMemory, ...(refusedKeys.get(edit) ?? [])];
      return [...ofSchema, ...others.filter(({ field }) => !ofSchema.some((error) => error.field === field))];
    }
    for (const error of ofSchema) context.warn(describeFieldError(error));
    // A schema may be out of date, but too little memory is wrong under any version of a chart.
    return ofMemory;
  }

  /** Warns of the nulls that `toStored` dropped, except where a platform default applies instead of the chart's. */
  function warnOfNulls(
    context: RequestContext,
    edit: Edit,
    { spec, status }: Application,
    before: JsonObject | undefined,
  ): void {
    // An apply's null does not always reach the merged object, so look at the manifest itself.
    const sent = edit.applied ? edit.named?.['spec'] : edit.proposed['spec'];
    if (!isObject(sent)) return;
    const filled = status?.platformDefaults ?? [];
    const takesNothingAway = (path: string[]): boolean =>
      !before || jsonEqual(getPath(spec, path), getPath(before, path));
    const isPlatforms = (path: string): boolean =>
      filled.some((name) => name === path || name.startsWith(`${path}.`)) && takesNothingAway(path.split('.'));
    const paths = dropNulls(schema, sent, before).dropped.filter((path) => !isPlatforms(path));
    if (paths.length) context.warn(nullWarning(paths));
  }

  function warnOfFields(
    { context, object, backingName }: Write,
    spec: JsonObject,
    previous: JsonObject | undefined,
  ): void {
    const { namespace, name } = object.metadata;
    const release = backingName ?? prefix + name;
    for (const text of kindRules.warnings?.({ schema, spec, previous, release }) ?? []) context.warn(text);
    if (spec === previous) return;
    const presets = legacyPresets(spec).slice(0, MAX_LOGGED_PRESETS);
    if (presets.length) log.warn({ kind, namespace, name, presets }, 'an application uses legacy resource presets');
  }

  /** Warns of the unknown keys that a write brings or, under `strict`, gives them as errors. */
  function checkUnknownKeys(
    context: RequestContext,
    spec: JsonObject,
    previous: JsonObject | undefined,
    platformPaths: readonly string[],
  ): FieldError[] {
    if (spec === previous) return [];
    const filled = [...defaultRules.map(({ name }) => name), ...platformPaths].map((path) => path.split('.'));
    const known = [...filled, ...(kindRules.platformDefaults?.reads ?? [])];
    if (modeFor(context) === 'strict') return unknownKeyErrors(schema, spec, { previous, known });
    for (const text of unknownKeyWarnings(schema, spec, { previous, known })) context.warn(text);
    return [];
  }

  return { toStored, prepare, validate };
}

const MAX_LOGGED_PRESETS = 10;

const SUSPENDED_WARNING =
  'the release is suspended, so Flux will not apply this change of the spec until an operator resumes it';

function specOf({ spec }: KubeObject): JsonObject | undefined {
  if (spec === undefined || spec === null) return undefined;
  if (isObject(spec)) return spec;
  const type = Array.isArray(spec) ? 'list' : isNumber(spec) ? 'number' : typeof spec;
  throw badRequest(`spec must be an object, not a ${type}`);
}

function checkReservedKeys(spec: JsonObject = {}): void {
  const reserved = Object.keys(spec).find(isReserved);
  if (reserved === undefined) return;
  throw badRequest(
    `the spec key ${show(reserved)} is not allowed: top-level keys that start with "_" are reserved for the platform`,
  );
}

function withPlatformPaths<T extends Application>(application: T, paths: string[]): T {
  if (paths.length === 0 && !application.status?.platformDefaults) return application;
  return { ...application, status: { ...application.status, platformDefaults: nonEmpty(paths) } };
}
