import { isNumber, isObject, numericValue } from '../apis/meta/json.js';

/** A test of a keyword's value, with its description for an error message. */
export interface Expectation {
  description: string;
  test(value: unknown): boolean;
}

export const SCHEMA_TYPES = ['array', 'boolean', 'integer', 'number', 'object', 'string'];

/** The keywords that give a lower and an upper limit. */
export const BOUNDS = [
  ['minimum', 'maximum'],
  ['minLength', 'maxLength'],
  ['minItems', 'maxItems'],
  ['minProperties', 'maxProperties'],
] as const;

const isString = (value: unknown): value is string => typeof value === 'string';
const isFiniteNumber = (value: unknown): boolean => isNumber(value) && Number.isFinite(toDouble(value));

/** The nearest double, or NaN if the value is not a number. */
export function toDouble(value: unknown): number {
  return isNumber(value) ? Number(numericValue(value)) : NaN;
}

export const STRING: Expectation = { description: 'a string', test: isString };
export const COUNT: Expectation = {
  description: 'a whole number, zero or more',
  test: (value) => Number.isSafeInteger(toDouble(value)) && toDouble(value) >= 0,
};
const BOOLEAN: Expectation = { description: 'true or false', test: (value) => typeof value === 'boolean' };
const NUMBER: Expectation = { description: 'a number', test: isFiniteNumber };
const STRINGS: Expectation = {
  description: 'a list of strings',
  test: (value) => Array.isArray(value) && value.every(isString),
};

function oneOf(choices: string[]): Expectation {
  return { description: `one of ${choices.join(', ')}`, test: (value) => isString(value) && choices.includes(value) };
}

export function isValidationRule(rule: unknown): boolean {
  if (!isObject(rule) || !isString(rule.rule)) return false;
  const texts = [rule.message, rule.messageExpression, rule.reason, rule.fieldPath];
  return texts.every((text) => isString(text ?? '')) && BOOLEAN.test(rule.optionalOldSelf ?? false);
}

/** The keywords that Kubernetes knows and that hold no further schemas. */
export const KEYWORDS: ReadonlyMap<string, Expectation> = new Map(
  Object.entries({
    title: STRING,
    description: STRING,
    type: oneOf(SCHEMA_TYPES),
    format: STRING,
    nullable: BOOLEAN,
    enum: { description: 'a list', test: Array.isArray },
    required: STRINGS,
    pattern: STRING,
    minimum: NUMBER,
    maximum: NUMBER,
    exclusiveMinimum: BOOLEAN,
    exclusiveMaximum: BOOLEAN,
    multipleOf: { description: 'a positive number', test: (value) => isFiniteNumber(value) && toDouble(value) > 0 },
    minLength: COUNT,
    maxLength: COUNT,
    minItems: COUNT,
    maxItems: COUNT,
    minProperties: COUNT,
    maxProperties: COUNT,
    uniqueItems: BOOLEAN,
    'x-kubernetes-preserve-unknown-fields': BOOLEAN,
    'x-kubernetes-embedded-resource': BOOLEAN,
    'x-kubernetes-int-or-string': BOOLEAN,
    'x-kubernetes-list-type': oneOf(['atomic', 'map', 'set']),
    'x-kubernetes-list-map-keys': STRINGS,
    'x-kubernetes-map-type': oneOf(['atomic', 'granular']),
    'x-kubernetes-validations': {
      description: 'a list of rules, each with a string in "rule"',
      test: (value) => Array.isArray(value) && value.every(isValidationRule),
    },
  } satisfies Record<string, Expectation>),
);
