import type { Json } from '../../../apis/meta/json.js';
import type { Schema } from '../../../apis/meta/schema.js';

/** What a schema says about how a value splits into fields. A value that it does not describe is atomic. */
export interface FieldType {
  /** Set for a granular map or struct. */
  readonly object?: ObjectType;
  /** Set for an associative list. */
  readonly list?: ListType;
  /** Whether an associative list can be here or anywhere below. */
  readonly hasLists?: boolean;
  readonly default?: Json;
  readonly nullable?: boolean;
}

export interface ObjectType {
  readonly declared: ReadonlyMap<string, FieldType>;
  /** The type of the members that the schema does not declare. */
  readonly other: FieldType;
}

export interface ListType {
  /** The fields that identify an item, sorted. If there are none, its value does. */
  readonly keys: readonly string[];
  readonly item: FieldType;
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
  return fieldTypeOf({ type: 'object', properties: { ...schema.properties, metadata: OBJECT_META } });
}

function fieldTypeOf(schema: Schema | boolean | undefined): FieldType {
  if (typeof schema !== 'object') return FREE_FORM;
  const [object, list] = [objectTypeOf(schema), listTypeOf(schema)];
  const members = object ? [object.other, ...object.declared.values()] : [];
  const hasLists = list !== undefined || members.some((member) => member.hasLists);
  return { object, list, hasLists, default: schema.default, nullable: schema.nullable };
}

function objectTypeOf(schema: Schema): ObjectType | undefined {
  if (!allows(schema, 'object') || schema['x-kubernetes-map-type'] === 'atomic') return undefined;
  const embedded = schema['x-kubernetes-embedded-resource'] === true ? { metadata: OBJECT_META } : undefined;
  const properties = Object.entries({ ...schema.properties, ...embedded });
  return {
    declared: new Map(properties.map(([name, member]) => [name, fieldTypeOf(member)])),
    // Unknown keys are stored, not pruned, so they need a type even without `additionalProperties`.
    other: fieldTypeOf(schema.additionalProperties),
  };
}

function listTypeOf(schema: Schema): ListType | undefined {
  if (!allows(schema, 'array')) return undefined;
  const listType = schema['x-kubernetes-list-type'];
  if (listType === 'set') return { keys: [], item: ATOMIC };
  const keys = [...new Set(schema['x-kubernetes-list-map-keys'])].sort();
  return listType === 'map' && keys.length > 0 ? { keys, item: fieldTypeOf(schema.items) } : undefined;
}

function allows(schema: Schema, type: string): boolean {
  return !schema.type || schema.type === type;
}
