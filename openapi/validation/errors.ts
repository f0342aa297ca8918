import { field, show, type FieldError } from '../../apis/meta/field-errors.js';
import { entriesOf, isNumber, isObject, numericValue, stringify, type Json } from '../../apis/meta/json.js';
import type { Schema } from '../../apis/meta/schema.js';
import { toDouble } from '../keywords.js';
import { typesOf } from '../structure.js';

const MAX_KEYS_SHOWN = 200;

const LOGIC_DEMANDS: Record<string, string> = {
  anyOf: 'validate at least one schema',
  oneOf: 'validate one and only one schema',
  not: 'not validate the schema',
};

/** The name that Kubernetes has for a value's type. */
export function jsonTypeName(value: Json): string {
  if (Array.isArray(value)) return 'array';
  if (!isNumber(value)) return typeof value;
  const number = numericValue(value);
  return typeof number === 'bigint' || Number.isSafeInteger(number) ? 'integer' : 'number';
}

/** The number of items or members, for a value that has them. */
export function sizeOf(value: Json | undefined): number | undefined {
  if (Array.isArray(value)) return value.length;
  return isObject(value) ? entriesOf(value).length : undefined;
}

/** The error for a keyword that failed, worded as kube-apiserver words it for a CRD. */
export function keywordError(keyword: string, schema: Schema, value: Json, path: string): FieldError {
  const should = (what: string, shown = value): FieldError =>
    field.invalid(path, shown, `${path} in body should ${what}`);
  const mustBe = (type: string | undefined, shown: Json): FieldError =>
    field.typeInvalid(path, shown, `${path} in body must be of type ${type}: ${show(shown)}`);
  const limit = toDouble(schema[keyword]);
  const counted = (noun: string): string => `${limit} ${noun}${limit === 1 ? '' : 's'}`;

  switch (keyword) {
    case 'type':
      return mustBe(typesOf(schema)?.join(), jsonTypeName(value));
    case 'format':
      return mustBe(schema.format, value);
    case 'enum':
      return field.notSupported(path, value, schema.enum ?? []);
    case 'pattern':
      return should(`match '${schema.pattern as string}'`);
    case 'minLength':
      return should(`be at least ${limit} chars long`);
    case 'maxLength':
      return field.tooLong(path, `may not be more than ${counted('byte')}`);
    case 'minimum':
    case 'exclusiveMinimum':
      return should(`be greater than ${schema.exclusiveMinimum ? '' : 'or equal to '}${stringify(schema.minimum)}`);
    case 'maximum':
    case 'exclusiveMaximum':
      return should(`be less than ${schema.exclusiveMaximum ? '' : 'or equal to '}${stringify(schema.maximum)}`);
    case 'multipleOf':
      return should(`be a multiple of ${stringify(schema.multipleOf)}`);
    case 'minItems':
      return should(`have at least ${limit} items`, sizeOf(value));
    case 'minProperties':
      return should(`have at least ${limit} properties`, sizeOf(value));
    case 'maxItems':
    case 'maxProperties':
      return field.tooMany(path, sizeOf(value) ?? 0, `must have at most ${counted('item')}`);
    default:
      return field.invalid(path, value, logicDemand(keyword, path));
  }
}

/** The error of a branch, with the keyword that it belongs to, since another branch may suit the caller better. */
export function branchError(error: FieldError, keyword: string, path: string): FieldError {
  return { ...error, message: `${error.message}; ${logicDemand(keyword, path)}` };
}

function logicDemand(keyword: string, path: string): string {
  return `"${path}" must ${LOGIC_DEMANDS[keyword] ?? 'validate the schema'} (${keyword})`;
}

export function forbiddenProperty(path: string, key: string): FieldError {
  return field.invalid(path, key, `${path} in body is a forbidden property`);
}

/** The error for a duplicate item in a list of type map. It shows the item's keys if they are short enough. */
export function duplicateKeys(path: string, keys: Json): FieldError {
  const cause = field.duplicate(path, keys);
  const text = stringify(keys);
  return text.length > MAX_KEYS_SHOWN ? cause : { ...cause, message: `Duplicate value: ${text}` };
}
