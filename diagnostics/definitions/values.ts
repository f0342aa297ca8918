/** Judges a value that a definition itself gives a field, with the validators that judge a write. */
import { TooHeavy } from '../../apis/flowcontrol/too-heavy.js';
import { describeFieldError, type FieldError } from '../../apis/meta/field-errors.js';
import { ITEMS } from '../../apis/meta/json-path.js';
import { isNumber, stringify, type Json } from '../../apis/meta/json.js';
import { followFieldPath } from '../../apis/meta/field-path.js';
import { valueAtPlace, type Place } from '../../apis/meta/place.js';
import type { Schema } from '../../apis/meta/schema.js';
import { defaultValue } from '../../openapi/defaulting/defaults.js';
import { RuleValidator } from '../../openapi/rules/validate.js';
import { admits, lookUpPath, orAnything } from '../../openapi/validation/lookup.js';
import { NodeChecker } from '../../openapi/validation/node-checker.js';
import { suggestion } from '../../openapi/validation/spelling.js';
import { unknownKeys } from '../../openapi/validation/unknown-keys.js';
import { SchemaValidator } from '../../openapi/validation/validate.js';

export interface ValueProblem {
  /** Within the value, as far as it goes. */
  place: Place;
  /** The problem is with a member that the value does not have: a required one, or one with a default of its own. */
  isBeyond: boolean;
  /** Begins with the field's path. */
  message: string;
}

export class ValueJudge {
  /** Shared by all the values of one definition, since compiling takes most of the time. */
  readonly #checker = new NodeChecker();

  /** What a create would be refused for, if `field` had this value. */
  async refusals(schema: Schema, field: string, value: Json): Promise<ValueProblem[]> {
    const errors = new SchemaValidator(schema, field, this.#checker).validate(defaultValue(schema, value) ?? null);
    return errors.length
      ? errors.map((one) => problemOf(schema, field, value, one))
      : ruleRefusals(schema, field, value);
  }
}

/** What the rules alone refuse. */
export async function ruleRefusals(schema: Schema, field: string, value: Json): Promise<ValueProblem[]> {
  try {
    const errors = await new RuleValidator(schema, field).validate(defaultValue(schema, value) ?? null);
    return errors.map((one) => problemOf(schema, field, value, one));
  } catch (error) {
    // A server lets no rule hold its event loop for long, so such a value goes unjudged.
    if (error instanceof TooHeavy) return [];
    throw error;
  }
}

/** The keys within the value that the schema does not declare. */
export function* undeclaredKeys(schema: Schema, field: string, value: Json): Generator<ValueProblem> {
  for (const { path, key, siblings } of unknownKeys({ properties: { [field]: schema } }, { [field]: value }, '', {})) {
    const { place } = followFieldPath(value, path.slice(field.length));
    yield { place, isBeyond: false, message: `${path}, which the schema does not declare${suggestion(key, siblings)}` };
  }
}

export function problemOf(schema: Schema, field: string, value: Json, error: FieldError): ValueProblem {
  const { place, rest } = followFieldPath(value, error.field.slice(field.length));
  const steps = place.map((step) => (typeof step === 'number' ? ITEMS : step));
  const hint = rest ? '' : valueHint(orAnything(lookUpPath(schema, steps)), valueAtPlace(value, place));
  return { place, isBeyond: rest !== '', message: describeFieldError(error) + hint };
}

/** For quotes that are too many or too few, and for a misspelt choice. */
function valueHint(schema: Schema, value: Json | undefined): string {
  if (typeof value === 'string' && !admits(schema, 'string')) {
    return /^(true|false|-?\d+(\.\d+)?)$/.test(value) ? `; did you mean ${value}, without quotes?` : '';
  }
  if (typeof value === 'string') {
    const choices = (schema.enum ?? []).filter((choice) => typeof choice === 'string');
    return choices.includes(value) ? '' : suggestion(value, choices);
  }
  const isScalar = isNumber(value) || typeof value === 'boolean';
  return isScalar && schema.type === 'string' ? `; did you mean "${stringify(value)}", in quotes?` : '';
}
