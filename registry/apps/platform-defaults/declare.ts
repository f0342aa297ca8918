import { memberSchema, type Schema } from '../../../apis/meta/schema.js';
import type { DefaultRule } from './rules.js';

/** The schema with the fields that the platform fills. Terraform, and kubectl within a List, refuse undeclared ones. */
export function withPlatformFields(schema: Schema, rules: readonly Pick<DefaultRule, 'path'>[]): Schema {
  return rules.map(({ path }) => path).reduce(withPlatformField, schema);
}

/** Declares a field that the platform fills, unless the schema has it already or does not list the keys there. */
function withPlatformField(schema: Schema, [key, ...rest]: readonly string[]): Schema {
  const { properties = {} } = schema;
  if (key === undefined || Object.keys(properties).length === 0) return schema;
  const member = memberSchema(schema, key);
  const declared = member ? withPlatformField(member, rest) : platformField(rest);
  return { ...schema, properties: { ...properties, [key]: declared } };
}

/** A free-form field, like any undeclared key, that declares only the path below it which the platform fills. */
function platformField([key, ...rest]: readonly string[]): Schema {
  const free = { nullable: true, 'x-kubernetes-preserve-unknown-fields': true };
  if (key !== undefined) return { ...free, type: 'object', properties: { [key]: platformField(rest) } };
  return { ...free, description: 'The platform may fill this field at create.' };
}
