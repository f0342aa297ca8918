import { field, memberPath, type FieldError } from '../../apis/meta/field-errors.js';
import { entriesOf, getOwn, isObject, jsonEqual, type Json, type JsonObject } from '../../apis/meta/json.js';
import { memberSchema, type Schema } from '../../apis/meta/schema.js';
import { pairItems } from '../list-items.js';
import { branchesOf, isResourceField, patternSchemas } from '../structure.js';
import { suggestion } from './spelling.js';

const MAX_WARNINGS = 10;
const MAX_CAUSES = 100;

export interface UnknownKeyOptions {
  /** The spec before this write. Keys that it had with the same value are not warned about again. */
  previous?: JsonObject;
  /** Paths that are in use although the schema does not declare them. */
  known?: readonly (readonly string[])[];
}

interface Visit {
  path: string;
  previous?: Json;
  /** The `known` paths that pass through this field, relative to it. */
  known: readonly (readonly string[])[];
}

/** `siblings` are the keys that are known in its place. There is at least one. */
type UnknownKey = { path: string; key: string; value: Json; siblings: string[] };

/** Unknown keys are kept, since charts take undocumented values. Most are typing errors, so each gets a Warning. */
export function unknownKeyWarnings(schema: Schema, spec: JsonObject, options: UnknownKeyOptions = {}): string[] {
  const warnings: string[] = [];
  for (const { path, key, siblings } of unknownKeys(schema, spec, 'spec', options)) {
    if (warnings.length === MAX_WARNINGS) return [...warnings, 'spec has more unknown fields, which are kept too'];
    warnings.push(`unknown field ${JSON.stringify(path)} is kept${suggestion(key, siblings)}`);
  }
  return warnings;
}

/** The same keys as the causes of a 422, for a server that refuses them. */
export function unknownKeyErrors(schema: Schema, spec: JsonObject, options: UnknownKeyOptions = {}): FieldError[] {
  const errors: FieldError[] = [];
  for (const { path, key, siblings } of unknownKeys(schema, spec, 'spec', options)) {
    if (errors.length === MAX_CAUSES) {
      return [...errors, field.forbidden('spec', `has more unknown fields than the ${MAX_CAUSES} that are shown`)];
    }
    errors.push(field.forbidden(path, `unknown field${suggestion(key, siblings)}`));
  }
  return errors;
}

/** The keys of a spec that its schema does not declare, found lazily. Their paths start with `root`. */
export function unknownKeys(
  schema: Schema,
  spec: JsonObject,
  root: string,
  { previous, known = [] }: UnknownKeyOptions,
): Generator<UnknownKey> {
  return inObject(schema, spec, { path: root, previous, known });
}

function* inValue(schema: Schema, value: Json, visit: Visit): Generator<UnknownKey> {
  if (isObject(value)) yield* inObject(schema, value, visit);
  if (!Array.isArray(value) || !schema.items || !value.some((item) => typeof item === 'object')) return;
  const before = Array.isArray(visit.previous) ? visit.previous : [];
  for (const [index, partner] of pairItems(schema, value, before).entries()) {
    const previous = partner === undefined ? undefined : before[partner];
    yield* inValue(schema.items, value[index] ?? null, { path: `${visit.path}[${index}]`, previous, known: [] });
  }
}

function* inObject(schema: Schema, object: JsonObject, visit: Visit): Generator<UnknownKey> {
  let declared: string[] | undefined;
  for (const [key, member] of entriesOf(object)) {
    const previous = isObject(visit.previous) ? getOwn(visit.previous, key) : undefined;
    if (jsonEqual(member, previous) || isResourceField(schema, key)) continue;
    const path = memberPath(visit.path, key);
    const known = visit.known.filter((keys) => keys[0] === key).map((keys) => keys.slice(1));
    const child = memberSchema(schema, key);
    if (child) {
      if (typeof member === 'object') yield* inValue(child, member, { path, previous, known });
    } else if (known.length === 0 && listsItsKeys(schema) && patternSchemas(schema, key).length === 0) {
      declared ??= declaredKeys(schema);
      const siblings = [...declared, ...visit.known.flatMap((keys) => keys.slice(0, 1))];
      if (!declared.includes(key)) yield { path, key, value: member, siblings };
    }
  }
}

/** Whether an undeclared key deserves a Warning: not in a map or a free-form object, nor where it is an error. */
export function listsItsKeys(schema: Schema): boolean {
  if (schema.additionalProperties !== undefined || schema['x-kubernetes-preserve-unknown-fields']) return false;
  return Object.keys(schema.properties ?? {}).length > 0;
}

export function declaredKeys(schema: Schema): string[] {
  return [...Object.keys(schema.properties ?? {}), ...branchesOf(schema).flatMap(declaredKeys)];
}
