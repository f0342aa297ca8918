/** The bodies of patches, for generated clients. They are in v3 only: v2 has one body for all media types, and no null. */
import type { SchemaObject } from 'openapi3-ts/oas30';
import { getOwn, nonEmpty } from '../../apis/meta/json.js';
import { text, type Schema } from '../../apis/meta/schema.js';
import { hasDefault } from '../defaulting/defaults.js';
import { containerOf, typesOf } from '../structure.js';
import { metaModels, metaName, reference } from './meta-models.js';

export const JSON_PATCH_MODEL = 'JSONPatch';
const METADATA_MODEL = 'ObjectMetaPatch';
const ANY_VALUE: Schema = { nullable: true };

/** The models that the patches of all resources share. */
export function sharedPatchModels(): Record<string, SchemaObject> {
  const operation: SchemaObject = {
    type: 'object',
    required: ['op', 'path'],
    properties: {
      op: { ...text('What to do.'), enum: ['add', 'remove', 'replace', 'move', 'copy', 'test'] },
      path: text('Where to do it, as a JSON Pointer such as /spec/replicas.'),
      from: text('For move and copy: where the value comes from.'),
      value: { description: 'For add, replace and test: any value.', nullable: true },
    },
  };
  return {
    [JSON_PATCH_MODEL]: { type: 'array', description: 'A JSON patch. All of it applies, or none.', items: operation },
    [METADATA_MODEL]: patchShape(metaModels('v3')[metaName('ObjectMeta')]),
  };
}

/** The model of a merge patch of an object, given the object's own. No patch can change `status`, so it has none. */
export function mergePatchModel({ properties = {} }: SchemaObject = {}): SchemaObject {
  const patchable = Object.entries(properties).filter(([key]) => key !== 'status');
  return {
    type: 'object',
    description: 'A part of an object. In a merge patch, a null removes a field and a list replaces the whole list.',
    properties: {
      ...patchShape({ properties: Object.fromEntries(patchable) }).properties,
      metadata: reference('v3', METADATA_MODEL),
    },
  };
}

function patchShape(model: SchemaObject = {}): SchemaObject {
  return shapeOf(model as Schema, true) as SchemaObject;
}

/**
 * Only what a generator makes types from: the object's own model has the descriptions and the limits. Where a patch
 * `merges`, every member is optional and may be null. It does not merge within a list.
 */
function shapeOf(model: Schema, merges: boolean): Schema {
  if (model.$ref !== undefined) return model;
  const { properties = {}, additionalProperties: others, items, required = [] } = model;
  const types = typesOf(model) ?? [];
  const member = (one: Schema): Schema => (merges ? orNull(shapeOf(one, true)) : shapeOf(one, false));
  const members = Object.entries(properties).map(([key, one]): [string, Schema] => [key, member(one)]);
  const isObject = containerOf(model) === 'object';
  // Generators take an object that names no members for one that may have none. A `true` here would break other clients.
  const anyMember = isObject && members.length === 0 ? ANY_VALUE : undefined;
  const shape = {
    type: types.length === 1 ? types[0] : undefined,
    anyOf: types.length > 1 ? types.map((type) => ({ type })) : undefined,
    enum: isObject ? undefined : model.enum,
    nullable: model.nullable || undefined,
    required: merges ? undefined : nonEmpty(required.filter((key) => !hasDefault(getOwn(properties, key)))),
    properties: members.length > 0 ? Object.fromEntries(members) : undefined,
    additionalProperties: typeof others === 'object' ? member(others) : anyMember,
    items: items && shapeOf(items, false),
  };
  return Object.values(shape).some((keyword) => keyword !== undefined) ? shape : ANY_VALUE;
}

function orNull(shape: Schema): Schema {
  return { ...shape, nullable: true, enum: shape.enum && [...shape.enum.filter((one) => one !== null), null] };
}
