import {
  copyObject,
  getOwn,
  isObject,
  mapItems,
  mapMembers,
  setOwn,
  type Json,
  type JsonObject,
} from '../../apis/meta/json.js';
import { memberSchema, type Schema } from '../../apis/meta/schema.js';
import { containerOf } from '../structure.js';

/** A schema node, compiled once because every read is defaulted. All objects share its default values. */
interface Plan {
  container?: 'object' | 'array';
  properties: Map<string, Plan>;
  entries?: Plan;
  items?: Plan;
  whenAbsent?: Json;
}

const plans = new WeakMap<Schema, Plan>();

/** Fills in the defaults, and copies only what changes. Unlike in a CRD, a null stays, since Helm will see it too. */
export function applyDefaults(schema: Schema, value: JsonObject | undefined): JsonObject {
  return defaultMembers(planOf(schema), value ?? {});
}

/** Applies defaults to one field, which may be absent. */
export function defaultValue(schema: Schema | undefined, value: Json | undefined): Json | undefined {
  if (!schema) return value;
  const plan = planOf(schema);
  return value === undefined ? plan.whenAbsent : defaultPresent(plan, value);
}

function planOf(schema: Schema): Plan {
  const known = plans.get(schema);
  if (known) return known;
  const plan: Plan = {
    container: containerOf(schema),
    properties: new Map(Object.entries(schema.properties ?? {}).map(([key, member]) => [key, planOf(member)])),
    entries: typeof schema.additionalProperties === 'object' ? planOf(schema.additionalProperties) : undefined,
    items: schema.items && planOf(schema.items),
  };
  if (hasDefault(schema)) plan.whenAbsent = defaultPresent(plan, schema.default);
  plans.set(schema, plan);
  return plan;
}

export function hasDefault(schema: Schema | undefined): schema is Schema & { default: Json } {
  return schema?.default !== undefined && schema.default !== null;
}

/** A value of the wrong type is left as it is, for validation to find. */
function defaultPresent(plan: Plan, value: Json): Json {
  if (plan.container === 'object' && isObject(value)) return defaultMembers(plan, value);
  const { items } = plan;
  if (plan.container !== 'array' || !items || !Array.isArray(value)) return value;
  return mapItems(value, (item) => defaultPresent(items, item));
}

function defaultMembers({ properties, entries }: Plan, object: JsonObject): JsonObject {
  let copy: JsonObject | undefined;
  for (const [key, plan] of properties) {
    const member = getOwn(object, key);
    const shown = member === undefined ? plan.whenAbsent : defaultPresent(plan, member);
    if (shown !== member) setOwn((copy ??= copyObject(object)), key, shown);
  }
  if (!entries) return copy ?? object;
  return mapMembers(copy ?? object, (member, key) => (properties.has(key) ? member : defaultPresent(entries, member)));
}

/**
 * Helm applies no defaults inside list items and map entries, so a required field that is missing there must be stored
 * with its default. A null is left alone: it is how a caller removes one of the chart's entries or fields.
 */
export function fillRequiredInCollections(schema: Schema, spec: JsonObject): JsonObject {
  return fillMembers(schema, spec, false);
}

function fill(schema: Schema | undefined, value: Json, inCollection: boolean): Json {
  if (!schema) return value;
  const container = containerOf(schema);
  if (container === 'array' && Array.isArray(value)) return mapItems(value, (item) => fill(schema.items, item, true));
  return container === 'object' && isObject(value) ? fillMembers(schema, value, inCollection) : value;
}

function fillMembers(schema: Schema, object: JsonObject, inCollection: boolean): JsonObject {
  let result = mapMembers(object, (member, key) =>
    fill(memberSchema(schema, key), member, inCollection || !getOwn(schema.properties, key)),
  );
  for (const key of inCollection ? (schema.required ?? []) : []) {
    const property = getOwn(schema.properties, key);
    if (getOwn(object, key) !== undefined || !hasDefault(property)) continue;
    if (result === object) result = copyObject(object);
    setOwn(result, key, fill(property, property.default, true));
  }
  return result;
}
