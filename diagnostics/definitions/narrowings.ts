/** Finds the keywords of one node that refuse a value which they took before. */
import { clip } from '../../apis/cel/runtime/errors.js';
import { show } from '../../apis/meta/field-errors.js';
import { getOwn, isNumber, jsonEqual, numericValue, stringify } from '../../apis/meta/json.js';
import type { Schema } from '../../apis/meta/schema.js';
import { hasDefault } from '../../openapi/defaulting/defaults.js';
import { BOUNDS, toDouble } from '../../openapi/keywords.js';
import { typeChoices } from '../../openapi/structure.js';
import { knownFormat } from '../../openapi/validation/formats.js';
import { error, warning } from './finding.js';
import type { NodeFinding } from './schema-keywords.js';
import { RULES } from './schema-rules.js';

export const REFUSED = 'a manifest that was valid can be refused';

/** Whether one of these refuses more than it did cannot be told, so a change is a warning. */
const OPAQUE = [
  'allOf',
  'anyOf',
  'oneOf',
  'not',
  'if',
  'then',
  'else',
  'contains',
  'propertyNames',
  'patternProperties',
  'prefixItems',
];

export function* narrowings(before: Schema, after: Schema, field: string): Generator<NodeFinding> {
  for (const [keyword, change] of certainNarrowings(before, after)) {
    yield { ...error(`${field} ${change}, so ${REFUSED}`), place: [keyword] };
  }
  for (const [index, key] of (after.required ?? []).entries()) {
    const mustBeSent = (schema: Schema): boolean =>
      Boolean(schema.required?.includes(key)) && !hasDefault(getOwn(schema.properties, key));
    if (!mustBeSent(after) || mustBeSent(before)) continue;
    const message = `${field}.${key} is now required and has no default, so a manifest that leaves it out is refused`;
    yield { ...error(message), place: ['required', index] };
  }

  const unsure = (change: string): string =>
    `${field} has ${change}; check that it takes every value that it took before`;
  for (const keyword of before['pattern'] ? ['pattern', ...OPAQUE] : OPAQUE) {
    const isTypeList = keyword === 'anyOf' && typeChoices(after);
    if (after[keyword] === undefined || isTypeList || jsonEqual(before[keyword], after[keyword])) continue;
    yield { ...warning(unsure(`another ${keyword}`)), place: [keyword] };
  }
  for (const [index, { rule }] of (after[RULES] ?? []).entries()) {
    if (before[RULES]?.some((old) => old.rule === rule)) continue;
    yield { ...warning(unsure(`the new rule ${JSON.stringify(clip(rule))}`)), place: [RULES, index] };
  }
}

function* certainNarrowings(before: Schema, after: Schema): Generator<[keyword: string, change: string]> {
  const choices = after.enum;
  const dropped = choices && before.enum?.filter((old) => !choices.some((choice) => jsonEqual(choice, old)));
  if (dropped?.length) yield ['enum', `no longer takes ${dropped.map(show).join(', ')}`];
  if (choices && !before.enum) yield ['enum', `now takes only ${choices.map(show).join(', ')}`];

  for (const [lower, upper] of BOUNDS) {
    if (isTighter(before, after, lower, 1)) yield [lower, boundChange(before, after, lower)];
    if (isTighter(before, after, upper, -1)) yield [upper, boundChange(before, after, upper)];
  }
  const steps = toDouble(before['multipleOf'] ?? (before.type === 'integer' ? 1 : NaN)) / toDouble(after['multipleOf']);
  if (after['multipleOf'] && !(Math.abs(steps - Math.round(steps)) < 1e-9)) {
    yield ['multipleOf', boundChange(before, after, 'multipleOf')];
  }
  if (after['pattern'] && !before['pattern']) yield ['pattern', `must now match ${stringify(after['pattern'])}`];
  const format = knownFormat(after.format);
  if (format && format !== knownFormat(before.format)) yield ['format', `must now have the format ${after.format}`];
  if (after.additionalProperties === false && before.additionalProperties !== false) {
    yield ['additionalProperties', 'no longer takes undeclared keys'];
  }
  const [oldKeys, newKeys] = [uniqueBy(before), uniqueBy(after)];
  // Items that differ in some keys differ in more keys too, and as a whole.
  const staysUnique =
    oldKeys && (newKeys?.length === 0 || (oldKeys.length > 0 && oldKeys.every((key) => newKeys?.includes(key))));
  if (newKeys && !staysUnique) {
    const what = newKeys.length ? `items with the same ${newKeys.join(' and ')}` : 'equal items';
    yield [after['uniqueItems'] ? 'uniqueItems' : 'x-kubernetes-list-type', `no longer takes ${what}`];
  }
}

/** `direction` is 1 for a lower bound, and -1 for an upper one. */
function isTighter(before: Schema, after: Schema, keyword: string, direction: 1 | -1): boolean {
  const unbounded = keyword === 'minimum' || direction < 0 ? -direction * Infinity : 0;
  const [was = unbounded, is = unbounded] = [before[keyword], after[keyword]].map((limit) =>
    isNumber(limit) ? numericValue(limit) : undefined,
  );
  if (was != is) return direction > 0 ? is > was : is < was;
  return is !== unbounded && isExclusive(after, keyword) && !isExclusive(before, keyword);
}

function isExclusive(schema: Schema, keyword: string): boolean {
  return schema[`exclusiveM${keyword.slice(1)}`] === true;
}

function boundChange(before: Schema, after: Schema, keyword: string): string {
  const limit = (schema: Schema): string =>
    schema[keyword] === undefined
      ? 'none'
      : stringify(schema[keyword]) + (isExclusive(schema, keyword) ? ' (exclusive)' : '');
  return `changes its ${keyword} from ${limit(before)} to ${limit(after)}`;
}

/** The keys by which a list's items must differ. Empty for whole items, and `undefined` if they need not. */
function uniqueBy(schema: Schema): string[] | undefined {
  if (schema['x-kubernetes-list-type'] === 'map') return schema['x-kubernetes-list-map-keys'];
  return schema['x-kubernetes-list-type'] === 'set' || schema['uniqueItems'] ? [] : undefined;
}
