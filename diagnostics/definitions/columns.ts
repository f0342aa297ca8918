/** The checks of the annotations `printer-columns` and `selectable-fields`. */
import type { ApplicationDefinition } from '../../apis/cozystack/types.js';
import { jsonPathKeys } from '../../apis/meta/json-path.js';
import type { JsonObject } from '../../apis/meta/json.js';
import { tryParse } from '../../apis/meta/mistakes.js';
import type { Schema } from '../../apis/meta/schema.js';
import { metaModels, metaName, TYPE_META } from '../../openapi/publish/meta-models.js';
import { admittedTypes, lookUpPath, orAnything, pathText, type PathStep } from '../../openapi/validation/lookup.js';
import { didYouMean } from '../../openapi/validation/spelling.js';
import { PRINTER_COLUMNS, SELECTABLE_FIELDS } from '../../registry/apps/definitions/definition.js';
import { parsePrinterColumns } from '../../registry/apps/definitions/printer-columns.js';
import { parseSelectableFields } from '../../registry/apps/definitions/selectable-fields.js';
import { withPlatformFields } from '../../registry/apps/platform-defaults/declare.js';
import { STATUS_SCHEMA } from '../../registry/apps/status/schema.js';
import { listEntries } from './entries.js';
import { missingField, type SpecSchema } from './fields.js';
import { annotationRefusals, IGNORED, warning, type Finding, type Verdict } from './finding.js';
import { aValueOf } from './wording.js';

/** For each type of column, the types of the values that it shows. A `string` column shows any. */
const SHOWN = new Map([
  ['boolean', ['boolean']],
  ['date', ['string']],
  ['integer', ['integer', 'number']],
  ['number', ['integer', 'number']],
]);

export function* checkColumns(source: ApplicationDefinition, spec: SpecSchema): Generator<Finding> {
  const text = source.metadata.annotations?.[PRINTER_COLUMNS];
  yield* annotationRefusals(PRINTER_COLUMNS, IGNORED, () => parsePrinterColumns(text));
  for (const entry of listEntries(source, PRINTER_COLUMNS)) {
    const verdict = checkColumn(spec, entry.value);
    if (verdict) yield entry.at(['jsonPath'], verdict);
  }
}

export function checkSelectableFields({ metadata }: ApplicationDefinition, spec: SpecSchema): Finding[] {
  const rules = spec.platformFields.map((field) => ({ path: field.split('.').slice(1) }));
  return annotationRefusals(SELECTABLE_FIELDS, IGNORED, () =>
    parseSelectableFields(metadata.annotations?.[SELECTABLE_FIELDS], withPlatformFields(spec.schema, rules)),
  );
}

function checkColumn(spec: SpecSchema, { jsonPath, type }: JsonObject): Verdict | undefined {
  if (typeof jsonPath !== 'string') return undefined;
  const keys = tryParse(() => jsonPathKeys(jsonPath.trimEnd())) ?? [undefined];
  // The path is followed up to its first step that may lead to several fields.
  const steps = (keys.includes(undefined) ? keys.slice(0, keys.indexOf(undefined)) : keys) as PathStep[];
  const root = applicationSchema(spec.schema);
  const lead = `the column at ${jsonPath} stays empty, since`;
  const missing = missingField(spec, root, '', steps);
  if (missing) {
    const inSpec = missingField(spec, root, '', ['spec', ...steps]) ? undefined : ['spec', ...steps];
    const meant = missing.suggested ?? (steps[0] === 'spec' ? undefined : inSpec);
    return warning(`${lead} ${missing.reason}${meant ? didYouMean(`.${pathText(meant, '[*]')}`) : ''}`);
  }
  const shown = typeof type === 'string' && steps.length === keys.length && SHOWN.get(type);
  const types = admittedTypes(orAnything(lookUpPath(root, steps)));
  if (!shown || !types || types.some((one) => shown.includes(one))) return undefined;
  return warning(`${lead} its type is ${type} and the field is ${aValueOf(types)}`);
}

function applicationSchema(spec: Schema): Schema {
  const metadata = metaModels('v3')[metaName('ObjectMeta')] as Schema;
  return { type: 'object', properties: { ...TYPE_META, metadata, spec, status: STATUS_SCHEMA } };
}
