import { NAME_RULE_KEYWORD } from '../../../apis/cozystack/schema-extensions.js';
import type { ApplicationDefinition } from '../../../apis/cozystack/types.js';
import type { FieldError } from '../../../apis/meta/field-errors.js';
import type { JsonObject } from '../../../apis/meta/json.js';
import { fail, parseKeys, throwIfAny } from '../../../apis/meta/mistakes.js';
import { isDns1035Label, labelValueProblem, qualifiedNameProblem } from '../../../apis/meta/names.js';
import type { Schema } from '../../../apis/meta/schema.js';
import { messageOf, unavailable } from '../../../apis/meta/status.js';
import type { Column, StringMap } from '../../../apis/meta/types.js';
import { applyDefaults } from '../../../openapi/defaulting/defaults.js';
import { parseSchema } from '../../../openapi/parse.js';
import { RuleValidator } from '../../../openapi/rules/validate.js';
import { SchemaValidator } from '../../../openapi/validation/validate.js';
import { rulesForKind, type KindRules } from '../kinds/kind-rules.js';
import { validateMemory } from '../kinds/memory-floor.js';
import { withPlatformFields } from '../platform-defaults/declare.js';
import { parseDefaultRules, type DefaultRule } from '../platform-defaults/rules.js';
import { parseNameRule, type NameRule } from './name-rule.js';
import { parsePrinterColumns } from './printer-columns.js';
import { parseReferences, type Reference } from './references.js';
import { releaseSettings, type ReleaseFlags } from './release-settings.js';
import { parseSelectableFields } from './selectable-fields.js';

export const CREATE_DEFAULTS = 'apps.cozystack.io/create-defaults';
export const PRINTER_COLUMNS = 'apps.cozystack.io/printer-columns';
export const REFERENCES = 'apps.cozystack.io/references';
export const SELECTABLE_FIELDS = 'apps.cozystack.io/selectable-fields';
export const SHORT_NAMES = 'apps.cozystack.io/short-names';

/** One kind, as its definition gives it. */
export interface Definition {
  source: ApplicationDefinition;
  kind: string;
  plural: string;
  singular: string;
  shortNames: string[];
  printerColumns: Column[];
  selectableFields: string[];
  prefix: string;
  /** Of `spec`. Free-form if the definition is broken. */
  schema: Schema;
  schemaValidator: SchemaValidator;
  schemaRules: RuleValidator;
  /**
   * Checks a spec, with its defaults, against the schema and its rules. What equals `previous` is not checked again.
   * `enforced` says that any error refuses the write, so the rules may be skipped after one such as a wrong type.
   */
  validateSpec(spec: JsonObject | undefined, previous?: JsonObject, enforced?: boolean): Promise<FieldError[]>;
  /** Checks a spec, as it is stored, against the memory floor. */
  validateMemory(spec: JsonObject | undefined, previous?: JsonObject): FieldError[];
  /** What this server itself asks of the kind. */
  kindRules: KindRules;
  /** An Error if `x-cozystack-name` cannot be used. Creates are then refused, and updates are not. */
  nameRule?: NameRule | Error;
  defaultRules: DefaultRule[];
  /** An Error if the annotation cannot be read. It is then unknown which applications this kind uses. */
  references: Reference[] | Error;
  releaseLabels: StringMap;
  releaseSettings: JsonObject;
  /** Why the kind cannot be written. Empty for a good definition. */
  errors: string[];
  /** What is wrong with the definition, but leaves the kind writable. */
  warnings: string[];
}

const KIND = /^[A-Za-z][A-Za-z0-9]{0,58}$/;
const PREFIX = /^[a-z0-9-]*$/;

/** Throws only if the kind cannot even be named; any other problem is among the result's errors or warnings. */
export function parseDefinition(source: ApplicationDefinition, flags: ReleaseFlags): Definition {
  const names = parseNames(source);
  const { annotations = {} } = source.metadata;
  const errors: string[] = [];
  const warnings: string[] = [];
  const attempt = <T>(problems: string[], what: string, parse: () => T): T | Error => {
    try {
      return parse();
    } catch (error) {
      const problem = `${what}: ${messageOf(error)}`;
      problems.push(problem);
      return new Error(problem);
    }
  };

  const kindRules = rulesForKind(names.kind);
  const builtIn = kindRules.platformDefaults?.rules ?? [];
  const parsedSchema = attempt(errors, 'openAPISchema', () =>
    parseSchema(source.spec?.application?.openAPISchema ?? ''),
  );
  const settings = attempt(errors, 'release settings', () => releaseSettings(source, flags));
  const labels = attempt(errors, 'spec.release.labels', () => checkLabels(source.spec?.release?.labels ?? {}));
  const rules = attempt(errors, CREATE_DEFAULTS, () => parseDefaultRules(builtIn, annotations[CREATE_DEFAULTS]));
  const references = attempt(errors, REFERENCES, () => parseReferences(annotations[REFERENCES]));
  const shortNames = attempt(warnings, SHORT_NAMES, () => parseShortNames(annotations[SHORT_NAMES]));

  const schema = parsedSchema instanceof Error || errors.length ? parseSchema('') : parsedSchema;
  const nameRule = attempt(warnings, NAME_RULE_KEYWORD, () => parseNameRule(schema));
  const defaultRules = rules instanceof Error ? parseDefaultRules(builtIn, undefined) : rules;
  const columns = attempt(warnings, PRINTER_COLUMNS, () => parsePrinterColumns(annotations[PRINTER_COLUMNS]));
  const fields = attempt(warnings, SELECTABLE_FIELDS, () =>
    parseSelectableFields(annotations[SELECTABLE_FIELDS], withPlatformFields(schema, defaultRules)),
  );
  const schemaValidator = new SchemaValidator(schema, 'spec');
  const schemaRules = new RuleValidator(schema, 'spec');
  warnings.push(...schemaRules.problems);
  return {
    ...names,
    source,
    schema,
    schemaValidator,
    schemaRules,
    async validateSpec(sent, previous, enforced = false) {
      const [spec, before] = [applyDefaults(schema, sent), previous && applyDefaults(schema, previous)];
      const errors = schemaValidator.validate(spec, before);
      return [...errors, ...(await schemaRules.validate(spec, before, enforced ? errors : []))];
    },
    validateMemory: (spec, previous) => validateMemory(schema, spec, previous),
    kindRules,
    nameRule,
    references,
    shortNames: shortNames instanceof Error ? [] : shortNames,
    printerColumns: columns instanceof Error ? [] : columns,
    selectableFields: fields instanceof Error ? [] : fields,
    defaultRules,
    releaseLabels: labels instanceof Error ? {} : labels,
    releaseSettings: settings instanceof Error ? {} : settings,
    errors,
    warnings,
  };
}

/** Throws a 503 that begins with `what`, if the definition is broken. */
export function refuseIfBroken({ errors, source }: Definition, what: string): void {
  if (errors.length === 0) return;
  throw unavailable(`${what} until its ApplicationDefinition "${source.metadata.name}" is fixed: ${errors.join('; ')}`);
}

export type DefinitionNames = Pick<Definition, 'kind' | 'plural' | 'singular' | 'prefix'>;

/** Throws its mistakes, each placed at the key of the name. */
export function parseNames({ spec }: ApplicationDefinition): DefinitionNames {
  const { kind = '', plural = '', singular } = spec?.application ?? {};
  const { prefix = '' } = spec?.release ?? {};
  const resourceName = (name: string): string =>
    isDns1035Label(name) ? name : fail(`the resource name ${JSON.stringify(name)} must be a lower-case DNS label`);
  return parseKeys({
    kind: () =>
      KIND.test(kind) ? kind : fail(`the kind ${JSON.stringify(kind)} must be letters and digits, a letter first`),
    plural: () => resourceName(plural),
    singular: () => (singular ? resourceName(singular) : String(kind).toLowerCase()),
    prefix: () =>
      PREFIX.test(prefix) ? prefix : fail(`the prefix ${JSON.stringify(prefix)} must match ${PREFIX.source}`),
  });
}

export function parseShortNames(text = ''): string[] {
  const names = text
    .split(',')
    .map((name) => name.trim())
    .filter(Boolean);
  throwIfAny(
    names
      .filter((name) => !isDns1035Label(name))
      .map((name) => ({ place: [], message: `${JSON.stringify(name)} must be a lower-case DNS label` })),
  );
  return [...new Set(names)];
}

export function checkLabels(labels: StringMap): StringMap {
  throwIfAny(
    Object.entries(labels).flatMap(([key, value]) => {
      const problem = qualifiedNameProblem(key) ?? labelValueProblem(value);
      return problem ? [{ place: [key], message: `${JSON.stringify(key)}: ${problem}` }] : [];
    }),
  );
  return labels;
}
