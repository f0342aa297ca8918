import type { Json } from '../../../apis/meta/json.js';
import type { Schema } from '../../../apis/meta/schema.js';

/** What a schema says about how a value splits into fields. A value that it does not describe is atomic. */
export interface FieldType {
  /** Set where an object splits into its members. `other` is the type of those that are not declared. */
  readonly object?: { readonly declared: ReadonlyMap<string, FieldType>; readonly other: FieldType };
  /** Set where a list splits into its items: by `keys`, or by value if there are none. */
  readonly list?: { readonly keys: readonly string[]; readonly item: FieldType };
  readonly default?: Json;
  readonly nullable?: boolean;
}

export const ATOMIC: FieldType = {};

/** Free-form values are atomic below this depth, which bounds every recursion over field sets. */
const MAX_FREE_FORM_DEPTH = 200;

const FREE_FORM = Array.from({ length: MAX_FREE_FORM_DEPTH }).reduce<FieldType>(
  (other) => ({ object: { declared: new Map(), other }, nullable: true }),
  ATOMIC,
);

const STRING_MAP: Schema = { type: 'object', additionalProperties: { type: 'string' } };

const OBJECT_META: Schema = {
  type: 'object',
  properties: {
    labels: STRING_MAP,
    annotations: STRING_MAP,
    finalizers: { type: 'array', 'x-kubernetes-list-type': 'set' },
    ownerReferences: {
      type: 'array',
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['uid'],
      items: { type: 'object', 'x-kubernetes-map-type': 'atomic' },
    },
  },
};

/** The type of a whole object, from a schema that leaves `metadata` out. */
export function objectFieldType(schema: Schema): FieldType {
  return typeOf({ type: 'object', properties: { ...schema.properties, metadata: OBJECT_META } });
}

function typeOf(schema: Schema | boolean | undefined): FieldType {
  if (typeof schema !== 'object') return FREE_FORM;
  return { object: objectOf(schema), list: listOf(schema), default: schema.default, nullable: schema.nullable };
}

function objectOf(schema: Schema): FieldType['object'] {
  if (!allows(schema, 'object') || schema['x-kubernetes-map-type'] === 'atomic') return undefined;
  const embedded = schema['x-kubernetes-embedded-resource'] === true ? { metadata: OBJECT_META } : undefined;
  const properties = Object.entries({ ...schema.properties, ...embedded });
  return {
    declared: new Map(properties.map(([name, member]) => [name, typeOf(member)])),
    // Unknown keys are kept, not pruned, so they are free-form even where the schema has no place for them.
    other: typeOf(schema.additionalProperties),
  };
}

function listOf(schema: Schema): FieldType['list'] {
  if (!allows(schema, 'array')) return undefined;
  const listType = schema['x-kubernetes-list-type'];
  if (listType === 'set') return { keys: [], item: ATOMIC };
  const keys = schema['x-kubernetes-list-map-keys'];
  return listType === 'map' && keys?.length ? { keys, item: typeOf(schema.items) } : undefined;
}

function allows(schema: Schema, type: string): boolean {
  return !schema.type || schema.type === type;
}
