import { memberPath } from '../../apis/meta/field-errors.js';
import { entriesOf, getOwn, isObject, jsonEqual, type Json, type JsonObject } from '../../apis/meta/json.js';
import { memberSchema, type Schema } from '../../apis/meta/schema.js';
import { pairItems } from '../list-items.js';
import { branchesOf, patternSchemas } from '../structure.js';

const MAX_WARNINGS = 10;
const MAX_COMPARED = 64;

interface UnknownKeyOptions {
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

type UnknownKey = { path: string; key: string; siblings: string[] };

/** Unknown keys are kept, since charts take undocumented values. Most are typing errors, so each gets a Warning. */
export function unknownKeyWarnings(schema: Schema, spec: JsonObject, options: UnknownKeyOptions = {}): string[] {
  const warnings: string[] = [];
  const root = { path: 'spec', previous: options.previous, known: options.known ?? [] };
  for (const found of inObject(schema, spec, root)) {
    if (warnings.length === MAX_WARNINGS) return [...warnings, 'spec has more unknown fields, which are kept too'];
    warnings.push(warningFor(found));
  }
  return warnings;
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
    if (jsonEqual(member, previous)) continue;
    const path = memberPath(visit.path, key);
    const known = visit.known.filter((keys) => keys[0] === key).map((keys) => keys.slice(1));
    const child = memberSchema(schema, key);
    if (child) {
      if (typeof member === 'object') yield* inValue(child, member, { path, previous, known });
    } else if (known.length === 0 && listsItsKeys(schema) && patternSchemas(schema, key).length === 0) {
      declared ??= declaredKeys(schema);
      const siblings = [...declared, ...visit.known.flatMap((keys) => keys.slice(0, 1))];
      if (!declared.includes(key)) yield { path, key, siblings };
    }
  }
}

/** Whether an undeclared key deserves a Warning: not in a map or a free-form object, nor where it is an error. */
function listsItsKeys(schema: Schema): boolean {
  if (schema.additionalProperties !== undefined || schema['x-kubernetes-preserve-unknown-fields']) return false;
  return Object.keys(schema.properties ?? {}).length > 0;
}

function declaredKeys(schema: Schema): string[] {
  return [...Object.keys(schema.properties ?? {}), ...branchesOf(schema).flatMap(declaredKeys)];
}

function warningFor({ path, key, siblings }: UnknownKey): string {
  const nearest = siblings
    .map((name) => ({ name, distance: editDistance(comparable(key), comparable(name)) }))
    .reduce((best, next) => (next.distance < best.distance ? next : best));
  const name = JSON.stringify(nearest.name);
  const hint = nearest.distance <= key.length / 2 ? `did you mean ${name}?` : `the nearest known one is ${name}`;
  return `unknown field ${JSON.stringify(path)} is kept; ${hint}`;
}

function comparable(key: string): string[] {
  return [...key.slice(0, MAX_COMPARED).toLowerCase()];
}

/** How many characters must be added, dropped or replaced to turn one word into the other. */
function editDistance(from: string[], to: string[]): number {
  let costs = to.map((_, column) => column + 1);
  for (const [row, letter] of from.entries()) {
    let [diagonal, left] = [row, row + 1];
    costs = costs.map((above, column) => {
      left = Math.min(above + 1, left + 1, diagonal + (letter === to[column] ? 0 : 1));
      diagonal = above;
      return left;
    });
  }
  return costs.at(-1) ?? from.length;
}
