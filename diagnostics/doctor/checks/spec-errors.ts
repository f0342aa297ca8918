import type { FieldError } from '../../../apis/meta/field-errors.js';
import type { JsonObject } from '../../../apis/meta/json.js';
import { applyDefaults } from '../../../openapi/defaults.js';
import { SchemaValidator } from '../../../openapi/validate.js';
import type { Definition } from '../../../registry/apps/definitions/definition.js';

const validators = new WeakMap<Definition, SchemaValidator>();

/** What a create of this spec would be refused for. The messages quote values, so show only the fields. */
export function specErrors(definition: Definition, spec: JsonObject | undefined): FieldError[] {
  const validator = validators.get(definition) ?? new SchemaValidator(definition.schema, 'spec');
  validators.set(definition, validator);
  const defaulted = applyDefaults(definition.schema, spec);
  return [...validator.validate(defaulted), ...definition.schemaRules.validate(defaulted)];
}
